#pragma once

#include "cli/command.h"
#include "jobs/plan.h"
#include "jobs/work.h"

// What `batch` and `ocr` share.

namespace foveal {

void set_job_defaults(Arguments& to);
void add_resume_options(Command& command, BatchArguments& to);

jobs::Limits limits_of(const Arguments& arguments);

/// Says what it skips, and refuses to find nothing. `results` may be null.
jobs::Inputs list_inputs(const Arguments& arguments, bool per_page, const jobs::Results* results, Console& console);

/// Does these items. `tick` is called on this thread, several times a second.
jobs::Tally do_items(const Arguments& arguments, Engine& engine, const jobs::Question& question,
                     const jobs::JobIdentity& job, std::span<const jobs::Item* const> items, const jobs::Keep& keep,
                     const std::function<void()>& tick, Console& console);

/// Does the items that have no result yet, and tidies the file.
jobs::Tally resume_job(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       bool per_page, jobs::Results& results, Console& console);

/// Such as "1 page" or "2 pages". An empty `plural` is the singular with an s.
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});

}  // namespace foveal
