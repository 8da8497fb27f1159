#include "jobs/requests.h"

#include "api/media_url.h"
#include "base/ascii.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "jobs/lines.h"
#include "text/text_file.h"

namespace foveal::jobs {
namespace {

/// Mixes in the size and time of each file that the value names.
std::uint64_t with_named_files(const Json& value, const std::filesystem::path& folder, std::uint64_t hash) {
  if (!value.is_structured()) return hash;
  for (const auto& [key, inner] : value.items()) {
    hash = with_named_files(inner, folder, hash);
    const bool names_file = key.ends_with("url") || key == "path" || key == "image" || key == "video" || key == "audio";
    if (!names_file || !inner.is_string() || api::has_scheme(inner.get_ref<const std::string&>(), "data")) continue;
    const std::filesystem::path path = folder / api::local_path(inner);
    std::error_code missing;
    hash = hash_of(
        fmt::format("{} {}", file_size(path, missing), last_write_time(path, missing).time_since_epoch().count()),
        hash);
  }
  return hash;
}

}  // namespace

bool holds_requests(const std::filesystem::path& path, std::string_view start) {
  start = trim(without_bom(start));
  const std::string extension = lowercase(path.extension().string());
  if (extension != ".jsonl" && extension != ".json" && extension != ".ndjson" && !start.starts_with('{')) return false;
  require_no_nul(start, path.string());
  if (start.starts_with('[') || trim(start.substr(0, start.find('\n'))) == "{") {
    refuse("{} is one JSON value, not JSON Lines; write each request on a line of its own, as with jq -c",
           path.string());
  }
  return true;
}

std::vector<Item> list_requests(const std::shared_ptr<const Source>& source) {
  const std::filesystem::path folder = std::filesystem::path(source->path).parent_path();
  std::vector<Item> items;
  LineReader lines(source->path);
  for (LineReader::Line line; lines.next(line);) {
    Item& item = items.emplace_back(Item{.id = fmt::format("{}#line={}", id_of_path(source->path), line.number),
                                         .source = source,
                                         .line = line.number,
                                         .offset = line.offset});
    try {
      const Json request = parse_json(line.text, fmt::format("line {}", line.number));
      if (!request.contains("custom_id") || !request["custom_id"].is_string()) {
        refuse("line {} needs a custom_id, which is a string", line.number);
      }
      item.id = request["custom_id"];
      item.content = with_named_files(request, folder, hash_of(request.dump()));
    } catch (const InputError& error) {
      item.error = error.what();
    }
  }
  return items;
}

}  // namespace foveal::jobs
