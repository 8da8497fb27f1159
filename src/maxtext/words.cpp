#include "maxtext/words.h"

#include <strings.h>

#include <algorithm>

#include "base/error.h"
#include "maxtext/keys.h"
#include "maxtext/yaml.h"
#include "platform/file.h"
#include "text/text_file.h"

namespace foveal::maxtext {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostConfigBytes = 16 << 20;
constexpr int kMostBaseConfigs = 32;

bool names_yaml_file(const fs::path& path) {
  return strcasecmp(path.extension().c_str(), ".yml") == 0 || strcasecmp(path.extension().c_str(), ".yaml") == 0;
}

constexpr std::pair<std::string_view, std::string_view> kRenamedFlags[] = {
    {"hf_model_name", "tokenizer_path"},
    {"hf_config_path", "vllm_hf_config_path"},
    {"gpu_memory_utilization", "hbm_utilization_vllm"},
    {"max_prefill_length", "max_prefill_predict_length"},
};

bool is_switch(const std::string& key) {
  return key == "enable_expert_parallel" || key.ends_with("logtostderr") ||
         (honoured_keys().contains(key) && honoured_keys()[key].is_boolean());
}

/// Every absl program takes these.
bool is_for_logging(const std::string& flag) {
  return flag == "logtostderr" || flag == "alsologtostderr" || flag == "verbosity" || flag == "stderrthreshold";
}

/// These mean the same in either form.
bool is_timeless(const std::string& flag) {
  return flag == "seed" || flag == "use_tunix" || flag == "threads" || flag == "device";
}

void set_dotted(Json& keys, const std::string& key, const Json& value) {
  const std::size_t dot = key.find('.');
  Json& entry = keys[key.substr(0, dot)];
  if (dot == std::string::npos) return merge_into(entry, value);
  if (!entry.is_object()) entry = Json::object();
  set_dotted(entry, key.substr(dot + 1), value);
}

/// `${key}` of another key on the command line. Any other stays text, and the token is never put in.
void interpolate(Json& keys, const std::vector<std::string>& in_yaml) {
  const Json before = keys;
  for (const std::string& key : in_yaml) {
    if (!before.contains(key) || !before[key].is_string()) continue;
    std::string text = before[key];
    for (std::size_t at = text.rfind("${"); at != std::string::npos;
         at = at == 0 ? std::string::npos : text.rfind("${", at - 1)) {
      const std::size_t end = text.find('}', at);
      const std::string other = end == std::string::npos ? "" : text.substr(at + 2, end - at - 2);
      if (other == "hf_access_token" || !before.contains(other) || before[other].is_structured()) continue;
      text.replace(at, end + 1 - at,
                   before[other].is_string() ? before[other].get<std::string>() : before[other].dump());
    }
    keys[key] = text;
  }
}

bool is_maxtexts_own(const std::string& path) {
  return path == "base.yml" || path.find("maxtext/configs/") != std::string::npos ||
         path.find("MaxText/configs/") != std::string::npos;
}

Json read_with_bases(const fs::path& folder, const std::string& name, int depth) {
  if (depth > kMostBaseConfigs)
    refuse("{} is its own base_config, or has more than {} of them; end the chain", name, kMostBaseConfigs);
  std::error_code missing;
  fs::path path = folder / name;
  if (!exists(path, missing) && exists("src" / path, missing)) path = "src" / path;
  if (!exists(path, missing) && (is_maxtexts_own(name) || is_maxtexts_own(path))) return Json::object();
  std::string text = read_file(path, kMostConfigBytes);
  // YAML ends a line at a lone CR, and yaml-cpp does not.
  if (text.find('\n') == std::string::npos) text = with_unix_line_ends(text, LoneReturn::kEndsLine);
  const Json keys = parse_yaml(text, path.string());
  if (keys.is_null()) return Json::object();
  if (!keys.is_object()) refuse("{} must hold keys and their values, as `key: value`", path.string());
  const Json base = keys.value("base_config", Json(""));
  if (!base.is_string()) refuse("base_config in {} must name a file", path.string());
  Json merged = base.get<std::string>().empty() ? Json::object() : read_with_bases(path.parent_path(), base, depth + 1);
  merge_into(merged, keys);
  return merged;
}

}  // namespace

CommandWords::CommandWords(std::span<const std::string> words, std::vector<std::string>& notices) {
  std::vector<std::string> in_yaml;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t equals = word.find('=');
    const std::size_t dashes = std::min({word.find_first_not_of('-'), word.size(), equals});
    std::string key = word.substr(dashes, equals - dashes);
    std::optional<std::string> text =
        equals == std::string::npos ? std::nullopt : std::optional(word.substr(equals + 1));
    if (std::ranges::count(key, '.') > kMaxJsonDepth) refuse("argument {} nests too deeply; simplify it", i + 1);

    if (dashes > 0) {
      if (!text && key.starts_with("no") && is_switch(key.substr(2))) {
        key.erase(0, 2);
        text = "false";
      }
      if (!text && is_switch(key)) text = "true";
      if (const auto* renamed = std::ranges::find(kRenamedFlags, key, [](auto names) { return names.first; });
          renamed != std::end(kRenamedFlags)) {
        key = renamed->second;
      }
      if (!is_known_key(key.substr(0, key.find('.'))) && !is_for_logging(key)) {
        refuse_near_miss(key);
        refuse("there is no flag --{}; this command takes MaxText's keys, and not those of `foveal run`", key);
      }
      if (!text && ++i == words.size()) refuse("{} needs a value", word);
      if (is_for_logging(key)) continue;
      has_older_flags |= !is_timeless(key);
      const std::string value = text.value_or(words[i]);
      const bool is_text = honoured_keys().contains(key) && honoured_keys()[key].is_string();
      set_dotted(keys, key, is_text ? Json(value) : resolve_scalar(value));
    } else if (text && !key.empty()) {
      if (*text == "???") continue;
      const Json value = parse_yaml(*text, "the value of " + key);
      if (value.is_string() && text->find(" #") != std::string::npos &&
          value.get<std::string>().find(" #") == std::string::npos) {
        notices.push_back(fmt::format(
            "the value of {} ends before its ` #`, which starts a comment; quote it to keep the rest", key));
      }
      set_dotted(keys, key, value);
      in_yaml.push_back(key);
    } else if (i == 0 && names_yaml_file(word)) {
      config_file = word;
    } else {
      // It may be a token after a stray space, so it is not shown.
      refuse("argument {} is neither key=value nor, in first place, a .yml file; put quotes around a value with spaces",
             i + 1);
    }
  }
  interpolate(keys, in_yaml);
}

Json read_config_file(const std::string& path) { return read_with_bases({}, path, 0); }

}  // namespace foveal::maxtext
