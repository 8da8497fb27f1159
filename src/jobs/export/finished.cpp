#include "jobs/export/finished.h"

#include <algorithm>
#include <map>

#include "api/field.h"
#include "jobs/folders.h"

namespace foveal::jobs {
namespace {

std::string text_in(const api::Field& field) { return field ? field.text() : ""; }

/// An embedding is one cell, and not a column for each value.
Json record_in(const api::Field& line) {
  if (line["embedding"]) return {{"embedding", line["embedding"].value.dump()}};
  return line["score"] ? Json{{"score", line["score"].value}} : line["json"].value;
}

FinishedItems::Entry read_entry(const Json& json) {
  const api::Field line{json, "a result"};
  const std::string& id = line["id"].text();
  if (!line["custom_id"]) {
    const api::Field source = line["foveal"]["source"];
    return {id,
            source ? source.text() : id,
            text_in(line["text"]),
            text_in(line["finish_reason"]),
            text_in(line["error"]),
            record_in(line),
            line["foveal"]["pages"].whole(0).value_or(0),
            text_in(line["markdown"])};
  }
  if (line["error"]) return {.id = id, .document = id, .error = text_in(line["error"]["message"])};
  const api::Field body = line["response"]["body"];
  if (body["data"]) return {.id = id, .document = id, .json = {{"data", body["data"].value.dump()}}};
  if (body["results"]) return {.id = id, .document = id, .json = {{"results", body["results"].value}}};
  const api::Field choices = body["choices"];
  const api::Field choice = choices.items().at(0);
  const std::string text = text_in(choice["message"] ? choice["message"]["content"] : choice["text"]);
  FinishedItems::Entry entry{id, id, text, text_in(choice["finish_reason"])};
  entry.markdown = text_in(choice["markdown"]);
  if (choices.value.size() > 1 || choice["message"]["tool_calls"]) {
    entry.json = {{"choices", choices.value}};
  } else if (Json record = Json::parse(text, nullptr, /*allow_exceptions=*/false); record.is_object()) {
    entry.json = std::move(record);
  }
  return entry;
}

}  // namespace

FinishedItems::Entry FinishedItems::entry_of(Json line) {
  Entry entry = read_entry(line);
  entry.line = std::move(line);
  return entry;
}

FinishedItems::FinishedItems(std::span<const std::string> paths) {
  std::map<std::string, Place> latest;
  for (const std::string& path : paths) {
    files_.emplace_back(path);
    read_records(path,
                 [&](const Record& record) { latest[record.id] = {files_.size() - 1, record.offset, record.source}; });
  }
  places_.assign(latest.begin(), latest.end());
  std::ranges::sort(places_, [](const auto& a, const auto& b) {
    const bool is_one_file = a.second.source == b.second.source;
    return is_one_file ? is_naturally_before(a.first, b.first) : is_naturally_before(a.second.source, b.second.source);
  });
}

void FinishedItems::for_each(const std::function<void(const Entry&)>& take) {
  for (const auto& [id, place] : places_) take(entry_of(parse_json(files_[place.file].at(place.offset), id)));
}

}  // namespace foveal::jobs
