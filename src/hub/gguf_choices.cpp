#include "hub/gguf_choices.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/ascii.h"
#include "checkpoint/gguf/file_names.h"
#include "hub/names.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// macOS leaves a hidden companion beside each file that it copies.
bool is_gguf_name(const std::string& file) {
  return gguf::has_gguf_extension(file) && is_safe_relative_path(file) &&
         !fs::path(file).filename().native().starts_with('.');
}

/// Beside the models lie their encoders, their draft heads, and the statistics that they were quantised with.
bool is_model_name(const std::string& file) {
  const std::string name = lowercase(fs::path(file).filename().string());
  for (const char* head : {"mtp-", "eagle3-", "dflash-", "dspark-"}) {
    if (name.starts_with(head)) return false;
  }
  const bool is_imatrix = lowercase(file).find("imatrix") != std::string::npos;
  return is_gguf_name(file) && !gguf::is_mmproj_name(file) && !(is_imatrix && gguf::quantization_in_name(file).empty());
}

std::string quantization_of(const GgufChoice& choice) { return gguf::quantization_in_name(choice.parts.front()); }
std::string stem_of(const GgufChoice& choice) { return gguf_stem(choice.parts.front()); }
std::string path_of(const GgufChoice& choice) { return choice.parts.front(); }

}  // namespace

bool GgufChoice::is_among(const std::set<std::string>& files) const {
  return std::ranges::all_of(parts, [&](const std::string& part) { return files.contains(part); });
}

std::vector<GgufChoice> gguf_choices(const std::set<std::string>& files) {
  std::vector<GgufChoice> choices;
  std::set<std::string> taken;
  for (const std::string& file : files) {
    if (taken.contains(file) || !is_model_name(file)) continue;
    choices.push_back({.parts = gguf::part_names(file)});
    std::ranges::copy_if(choices.back().parts, std::inserter(taken, taken.end()),
                         [&](const std::string& part) { return files.contains(part); });
  }
  for (const auto name_of : {path_of, stem_of, quantization_of}) {
    std::map<std::string, int> uses;
    for (const GgufChoice& choice : choices) ++uses[lowercase(name_of(choice))];
    for (GgufChoice& choice : choices) {
      const std::string name = name_of(choice);
      if (choice.tag.empty() || (!name.empty() && uses[lowercase(name)] == 1)) choice.tag = name;
    }
  }
  std::ranges::sort(choices, {}, &GgufChoice::tag);
  return choices;
}

std::vector<GgufChoice> choices_meant_by(std::string_view tag, std::span<const GgufChoice> choices) {
  const std::string wanted = lowercase(tag);
  const auto is_wanted = [&](const std::string& name) { return lowercase(name) == wanted; };
  const std::function<bool(const GgufChoice&)> closest_first[] = {
      [&](const GgufChoice& choice) { return wanted.empty() || is_wanted(choice.tag); },
      [&](const GgufChoice& choice) {
        return is_wanted(quantization_of(choice)) || is_wanted(stem_of(choice)) || is_wanted(path_of(choice)) ||
               is_wanted(fs::path(path_of(choice)).filename());
      },
      // An underscore joins the words of one quantisation, so it does not count here.
      [&](const GgufChoice& choice) {
        const std::string stem = lowercase(stem_of(choice));
        return stem.ends_with('-' + wanted) || stem.ends_with('.' + wanted);
      }};
  std::vector<GgufChoice> meant;
  for (const auto& fits : closest_first) {
    if (meant.empty()) std::ranges::copy_if(choices, std::back_inserter(meant), fits);
  }
  return meant;
}

std::vector<std::string> mmprojs_for(const GgufChoice& choice, const std::set<std::string>& files) {
  const fs::path model = choice.parts.front();
  std::vector<std::string> found;
  for (const fs::path& folder : {model.parent_path(), model.parent_path().parent_path()}) {
    if (!found.empty()) break;
    std::ranges::copy_if(files, std::back_inserter(found), [&](const std::string& file) {
      return is_gguf_name(file) && gguf::is_mmproj_name(file) && fs::path(file).parent_path() == folder;
    });
  }
  const auto is_for_another = [&](const std::string& file) {
    return gguf::model_in_name(file) != gguf::model_in_name(model.native());
  };
  if (!std::ranges::all_of(found, is_for_another)) std::erase_if(found, is_for_another);
  // Towers are published in 16 bits, so F32 only doubles the download.
  std::ranges::stable_sort(found, {}, [](const std::string& file) {
    constexpr std::string_view kBestFirst[] = {"BF16", "F16", "FP16", "", "F32", "FP32", "Q8_0"};
    return std::ranges::find(kBestFirst, gguf::quantization_in_name(file)) - std::begin(kBestFirst);
  });
  return found;
}

std::set<std::string> files_under(const fs::path& folder, int subfolder_levels) {
  std::set<std::string> files;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator next(folder, fs::directory_options::skip_permission_denied, unreadable), end;
       next != end; next.increment(unreadable)) {
    if (next.depth() >= subfolder_levels) next.disable_recursion_pending();
    if (next->is_regular_file(unreadable)) files.insert(next->path().lexically_relative(folder));
  }
  return files;
}

}  // namespace foveal
