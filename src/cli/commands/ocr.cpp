#include <fmt/ranges.h>

#include <map>

#include "api/json_text.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/commands/export.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "jobs/export/export.h"

namespace foveal {
namespace {

using PageEntry = jobs::FinishedItems::Entry;

/// Takes every page in order. It prints what belongs on stdout, and says at the end which pages need a look.
class OcrReport {
 public:
  OcrReport(const Arguments& arguments, bool names_documents, Console& console)
      : arguments_(arguments), names_documents_(names_documents), console_(console) {}

  void take(const PageEntry& page) {
    if (page.line.contains("flag")) flagged_.push_back(page.id);
    failed_ += page.error.empty() ? 0 : 1;
    unchecked_ += page.error.empty() && !page.line.contains("text_layer_match") ? 1 : 0;
    for (const Json& notice : page.line.value("notices", Json::array())) count_notice(notice, page.id);
    if (arguments_.json) {
      Json fields = page.line;
      fields.erase("foveal");
      console_.print((pages_ == 0 ? R"({"pages":[)" : ",") + api::json_text(fields));
    } else if (!arguments_.batch.output) {
      const bool is_new = std::exchange(document_, page.document) != page.document;
      console_.print((is_new && names_documents_ ? jobs::markdown_comment(page.document) : "") +
                     jobs::markdown_of(page, nullptr));
    }
    ++pages_;
  }

  /// Gives the exit status.
  int finish() {
    if (arguments_.json)
      console_.print(fmt::format(R"(],"flagged":{},"failed":{}}})"
                                 "\n",
                                 flagged_.size(), failed_));
    for (const auto& [kind, notice] : notices_) {
      const std::string others = fmt::format(" (and the like for {})", counted(notice.pages - 1, "more page"));
      console_.notice(notice.first + (notice.pages > 1 ? others : ""));
    }
    std::string line = fmt::format("{}: {} failed, {} flagged", counted(pages_, "page"), failed_, flagged_.size());
    constexpr std::size_t kMostNamed = 10;
    const std::span named(flagged_.data(), std::min(flagged_.size(), kMostNamed));
    if (!named.empty())
      line += fmt::format(" ({}{})", fmt::join(named, ", "), named.size() < flagged_.size() ? ", ..." : "");
    if (unchecked_ > 0) line += fmt::format(", {} without text of their own to check against", unchecked_);
    named.empty() ? console_.status(line) : console_.notice(line);
    return failed_ > 0 ? 1 : 0;
  }

 private:
  struct RepeatedNotice {
    std::string first;
    int pages = 0;
  };

  /// Notices that differ only in their page and their figures are said once.
  void count_notice(const std::string& notice, const std::string& id) {
    std::string kind = notice.substr(notice.starts_with(id) ? id.size() : 0);
    std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
    const std::string named = notice.find(id) == std::string::npos ? fmt::format("{}: {}", id, notice) : notice;
    ++notices_.try_emplace(kind, RepeatedNotice{named}).first->second.pages;
  }

  const Arguments& arguments_;
  bool names_documents_;
  Console& console_;
  std::string document_;
  int pages_ = 0;
  int failed_ = 0;
  int unchecked_ = 0;
  std::map<std::string, RepeatedNotice> notices_;
  std::vector<std::string> flagged_;
};

jobs::Question question_about_pages(const Arguments& arguments) {
  jobs::Question question{.of_files = arguments.request, .limits = limits_of(arguments), .is_ocr = true};
  if (!arguments.prompt) return question;
  const std::string prompt = read_prompt(arguments);
  if (prompt.empty()) refuse("the prompt is empty; give some text, or leave -p out for the model's own");
  question.of_files.messages = {{.role = "user", .content = {prompt}}};
  return question;
}

int ocr_to_stdout(const Arguments& arguments, Console& console) {
  const jobs::Question question = question_about_pages(arguments);
  const jobs::Inputs inputs = list_inputs(arguments, true, nullptr, console);
  OcrReport report(arguments, inputs.items.front().source != inputs.items.back().source, console);
  do_items_in_order(arguments, question, inputs, [&](const PageEntry& page) { report.take(page); }, console);
  return report.finish();
}

int ocr_to_folder(Arguments arguments, const std::string& folder, Console& console) {
  const std::string path = results_in(folder, "ocr.jsonl");
  jobs::Results results(path);
  const jobs::Question question = question_about_pages(arguments);
  const jobs::Inputs inputs = list_inputs(arguments, true, &results, console);
  resume_job(arguments, question, inputs, true, results, console);
  arguments.batch.markdown = folder;
  write_exports(arguments, {&path, 1}, console);

  OcrReport report(arguments, false, console);
  for_each_result(path, inputs, [&](const PageEntry& page) { report.take(page); });
  return report.finish();
}

int ocr_command(const Arguments& arguments, Console& console) {
  if (arguments.files.empty()) refuse("there is no INPUT; name PDFs, pictures or folders");
  const auto question = [&](bool /*has_files*/) { return question_about_pages(arguments); };
  if (const auto status = work_for_coordinator(arguments, true, question, console)) return *status;
  const std::optional<std::string>& folder = arguments.batch.output;
  return folder ? ocr_to_folder(arguments, *folder, console) : ocr_to_stdout(arguments, console);
}

}  // namespace

Command declare_ocr(Arguments& to) {
  Command command{.name = "ocr",
                  .summary = "Turn PDFs and scans into Markdown",
                  .example = "foveal ocr ibm-granite/granite-docling-258M report.pdf -o markdown/",
                  .run = ocr_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "PDFs, pictures, or folders of them");
  command.set_defaults = [&] {
    set_job_defaults(to);
    to.batch.takes = jobs::Takes::kPages;
  };
  command.heading("The job");
  command.text("-o,--output", "DIR", "Write NAME.md for each document. The same command again does what is left",
               to.batch.output);
  add_resume_options(command, to.batch);
  command.text("-p,--prompt", "TEXT", "In place of the model's own prompt for a page", to.prompt);
  add_think_options(command, to);
  add_engine_options(command, to);
  add_document_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
  command.flag("--json", "One JSON object with each page's Markdown, answer and checks", to.json);
  return command;
}

}  // namespace foveal
