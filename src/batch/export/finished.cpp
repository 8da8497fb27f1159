#include "batch/export/finished.h"

#include <algorithm>
#include <map>

#include "batch/folders.h"
#include "openai/field.h"

namespace foveal::batch {
namespace {

std::string text_in(const openai::Field& field) { return field ? field.text() : ""; }

FinishedItems::Entry entry_of(const Json& json) {
  const openai::Field line{json, "a result"};
  const std::string& id = line["id"].text();
  if (!line["custom_id"]) {
    const openai::Field source = line["foveal"]["source"];
    return {id,
            source ? source.text() : id,
            text_in(line["text"]),
            text_in(line["finish_reason"]),
            text_in(line["error"]),
            line["json"].value};
  }
  if (line["error"]) return {.id = id, .document = id, .error = text_in(line["error"]["message"])};
  const openai::Field choice = line["response"]["body"]["choices"].items().at(0);
  const std::string text = text_in(choice["message"] ? choice["message"]["content"] : choice["text"]);
  return {id,   id,
          text, text_in(choice["finish_reason"]),
          "",   text.starts_with('{') && Json::accept(text) ? Json::parse(text) : Json()};
}

}  // namespace

FinishedItems::FinishedItems(std::span<const std::string> paths) {
  std::map<std::string, Place> latest;
  for (const std::string& path : paths) {
    files_.emplace_back(path);
    read_records(path, [&](const Record& record) { latest[record.id] = {files_.size() - 1, record.offset}; });
  }
  places_.assign(latest.begin(), latest.end());
  std::ranges::sort(places_, is_naturally_before, [](const auto& place) -> std::string_view { return place.first; });
}

void FinishedItems::for_each(const std::function<void(const Entry&)>& take) {
  for (const auto& [id, place] : places_) take(entry_of(parse_json(files_[place.file].at(place.offset), id)));
}

}  // namespace foveal::batch
