#pragma once

#include <span>

#include "jobs/answers.h"
#include "jobs/record.h"

namespace foveal::jobs {

struct Tally {
  void count(const Record& record, const Json& fields);

  int done = 0;  ///< With those that failed.
  int failed = 0;
  int with_notices = 0;
  int cut_off = 0;
  int flagged = 0;
  std::vector<std::string> new_errors;  ///< Since the last report.
};

/// Takes an item's place among the items, and its result. It is called from several threads.
using Keep = std::function<void(std::size_t place, const Record& record, const Json& fields)>;

/// Does the items, so many at a time, and keeps each result as it ends. Each has a thread, which decodes its file
/// while the engine works on the others. `report` is called on this thread, several times a second.
Tally work_through(std::span<const Item* const> items, int at_once, const Question& question, const JobIdentity& job,
                   Engine& engine, const Keep& keep, const std::function<void(const Tally&)>& report);

}  // namespace foveal::jobs
