#include "jobs/record.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace foveal::jobs {
namespace {

// Numbers are kept as text, since tools that read JSON's as doubles would round them.
template <class T>
T from_hexadecimal(const Json& text) {
  const auto& digits = text.get_ref<const std::string&>();
  T value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

/// Parsing the answers would take half the time of resuming. Only what is well formed is left out, so damage still
/// shows.
std::string without_answer(std::string_view line) {
  constexpr std::string_view kKey = R"(,"text":")";
  const std::size_t key = line.find(kKey);
  if (key == std::string_view::npos) return std::string(line);
  std::string_view rest = line.substr(key + kKey.size());
  while (rest.size() > 6 && rest[0] >= ' ' && rest[0] <= '~' && rest[0] != '"') {
    const bool is_escape = rest[0] == '\\';
    const bool is_code = is_escape && rest[1] == 'u' &&
                         std::ranges::all_of(rest.substr(2, 4), [](unsigned char c) { return std::isxdigit(c); });
    if (is_escape && !is_code && std::string_view(R"("\nrt)").find(rest[1]) == std::string_view::npos) break;
    rest.remove_prefix(is_escape ? 2 : 1);
  }
  return std::string(line.substr(0, key + kKey.size())).append(rest);
}

std::optional<Limits> limits_of(const Json& line) {
  if (!falls_short(line)) return {};
  // The first release stored no limits, so any count as higher than those of its results.
  const Json stored = line.at("foveal").value("limits", Json{1, 1, 1, false});
  return Limits{stored.at(0), stored.at(1), stored.at(2), stored.at(3)};
}

Record record_of(const LineReader::Line& line, const std::filesystem::path& path) {
  const Json json = parse_json(without_answer(line.text), "the line");
  const Json& own = json.at("foveal");
  if (own.at("version") != kFormatVersion) {
    fail("{} was written by a newer foveal, in format {}; upgrade to read it", path.string(), own["version"].dump());
  }
  const Json& job = own.at("job");
  const Json model = own.value("model", Json::array({"", ""}));
  return {.id = json.at("id"),
          .source = own.value("source", json["id"]),
          .job = {job.at(0), job.at(1), job.at(2), model.at(0), model.at(1)},
          .stamp = {from_hexadecimal<std::uint64_t>(own.at("content")),
                    from_hexadecimal<std::int64_t>(own.at("changed")), own.value("pages", 0)},
          .failed = json.contains("error") && !json["error"].is_null(),
          .offset = line.offset,
          .limits = limits_of(json),
          .name = own.value("name", "")};
}

/// A power cut can also leave zeros.
bool may_be_torn(const LineReader::Line& line) {
  constexpr std::string_view kStart = R"({"id":")";
  return !line.is_ended && (line.text.starts_with('\0') || kStart.starts_with(line.text.substr(0, kStart.size()))) &&
         !Json::accept(line.text);
}

}  // namespace

bool falls_short(const Json& fields) {
  const auto is_cut_off = [](const Json& answer) { return answer.value("finish_reason", Json()) == "length"; };
  static const Json::json_pointer kChoices("/response/body/choices");
  if (fields.contains(kChoices)) return std::ranges::any_of(fields[kChoices], is_cut_off);
  return is_cut_off(fields) || fields.contains("flag");
}

std::string line_of(const Record& record, const Json& fields) {
  Json line = {{"id", record.id}};
  line.update(fields);
  Json& own = line["foveal"] = {{"version", kFormatVersion},
                                {"job", {record.job.model, record.job.prompt, record.job.schema}},
                                {"content", fmt::format("{:x}", record.stamp.content)},
                                {"changed", fmt::format("{:x}", record.stamp.changed_ns)}};
  if (!record.job.content.empty()) own["model"] = Json::array({record.job.content, record.job.files});
  if (record.source != record.id) own["source"] = record.source;
  if (!record.name.empty()) own["name"] = record.name;
  if (record.stamp.pages > 0) own["pages"] = record.stamp.pages;
  if (const auto limits = record.limits)
    own["limits"] = {limits->max_tokens, limits->max_image_tokens, limits->context, limits->is_default_context};
  return line.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::pair<Record, Json> parts_of_line(const std::string& line) {
  Json fields = Json::parse(line);
  fields.erase("id");
  fields.erase("foveal");
  return {record_of({.text = line}, "a worker's result"), std::move(fields)};
}

std::optional<std::int64_t> read_records(const std::filesystem::path& path, const std::function<void(Record)>& take) {
  LineReader lines(path);
  for (LineReader::Line line; lines.next(line);) {
    if (may_be_torn(line)) return line.offset;
    const auto refuse_line = [&] {
      refuse("line {} of {} is not a result of `foveal batch`; name another file, or delete that line", line.number,
             path.string());
    };
    try {
      take(record_of(line, path));
    } catch (const Json::exception&) {
      refuse_line();
    } catch (const InputError&) {
      refuse_line();
    }
  }
  return {};
}

}  // namespace foveal::jobs
