#pragma once

#include "cli/command.h"
#include "jobs/export/finished.h"
#include "jobs/plan.h"
#include "jobs/work.h"

// What `batch`, `ocr` and `transcribe` share.

namespace foveal {

void set_job_defaults(Arguments& to);
void add_resume_options(Command& command, BatchArguments& to);

jobs::Limits limits_of(const Arguments& arguments);

Cutting cutting_of(const Arguments& arguments);
TranscribeOptions transcribe_options_of(const Arguments& arguments);

/// Says what it skips, and refuses to find nothing. `results` may be null. `cutting` is as in `jobs::Selection`.
jobs::Inputs list_inputs(const Arguments& arguments, bool per_page, const jobs::Results* results, Console& console,
                         const std::function<std::optional<Cutting>()>& cutting = {});

/// Does all the items and stores nothing. They end in any order, and `take` gets each once it has had those before it.
void do_items_in_order(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       const std::function<void(const jobs::FinishedItems::Entry&)>& take, Console& console);

/// Makes the folder of `-o`, and gives the path of the file of results in it.
std::string results_in(const std::string& folder, std::string_view name);

/// Where `ocr` or `transcribe` writes what it has made of the source of that name.
std::filesystem::path output_path(const Arguments& arguments, const std::string& name);

/// Does the items that have no result yet, and tidies the file.
jobs::Tally resume_job(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       bool per_page, jobs::Results& results, Console& console);

/// If this process is a worker, as jobs/link.h explains, it does the items that it is sent, and gives the exit status.
std::optional<int> work_for_coordinator(const Arguments& arguments, bool per_page,
                                        const std::function<jobs::Question(bool has_files)>& question_of,
                                        Console& console);

/// Gives the stored result of each item in order, also those that earlier runs made.
void for_each_result(const std::string& path, const jobs::Inputs& inputs,
                     const std::function<void(const jobs::FinishedItems::Entry&)>& take);

/// Such as "1 page" or "2 pages". An empty `plural` is the singular with an s.
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});

}  // namespace foveal
