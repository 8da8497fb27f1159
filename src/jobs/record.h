#pragma once

#include <functional>
#include <optional>

#include "base/json.h"
#include "jobs/item.h"
#include "jobs/lines.h"

// A line of results is the item's `id`, its answer or `error`, and under `foveal` what resuming needs.

namespace foveal::jobs {

struct Record {
  std::string id;
  std::string source;  ///< The id of its file.
  JobIdentity job;
  Stamp stamp;
  bool failed = false;
  std::int64_t offset = 0;
  std::optional<Limits> limits;  ///< Only of an answer that falls short.
  std::string name;              ///< Its `Source`'s.
};

/// Whether the fields are those of an answer that was cut off, or of a page that is flagged.
bool falls_short(const Json& fields);

/// With its line end.
std::string line_of(const Record& record, const Json& fields);
/// What that line was made of.
std::pair<Record, Json> parts_of_line(const std::string& line);

/// Refuses a file that has other lines than results. Gives the offset of a last line that was torn, if there is one.
std::optional<std::int64_t> read_records(const std::filesystem::path& path, const std::function<void(Record)>& take);

}  // namespace foveal::jobs
