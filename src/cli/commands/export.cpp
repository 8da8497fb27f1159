#include "cli/commands/export.h"

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/job.h"
#include "cli/options/options.h"
#include "jobs/export/export.h"

namespace foveal {

void check_exports(const BatchArguments& arguments, std::span<const std::string> results) {
  if (arguments.rows && !arguments.csv) refuse("--rows needs --csv");
  if (arguments.csv == "" || arguments.markdown == "") refuse("--csv and --markdown need a path");
  if (!arguments.csv) return;
  const std::filesystem::path csv = weakly_canonical(std::filesystem::absolute(*arguments.csv));
  if (!is_directory(csv.parent_path())) refuse("there is no folder for --csv {}; make it first", *arguments.csv);
  for (const std::string& path : results) {
    if (csv == weakly_canonical(std::filesystem::absolute(path)))
      refuse("--csv would overwrite {}; name another file", path);
  }
}

void write_exports(const Arguments& all, std::span<const std::string> results, Console& console) {
  const BatchArguments& arguments = all.batch;
  if (!arguments.csv && !arguments.markdown) return;
  jobs::FinishedItems items(results);
  if (arguments.csv) {
    jobs::write_csv(items, *arguments.csv, arguments.rows.value_or(""));
    console.status(fmt::format("Wrote {}", *arguments.csv));
  }
  if (!arguments.markdown) return;
  const jobs::MarkdownOptions options{
      .only_missing = arguments.takes == jobs::Takes::kPages,
      .password = all.request.password,
      .on_notice = [&](const std::string& text) { console.notice(all.speller.spell(text)); }};
  const int files = jobs::write_markdown(items, *arguments.markdown, options);
  console.status(fmt::format("Wrote {} to {}", counted(files, "Markdown file"), *arguments.markdown));
}

void add_export_options(Command& command, BatchArguments& to) {
  command.heading("Export");
  command.text("--csv", "OUT.csv", "A table of the results, with dotted names for nested fields", to.csv);
  command.text("--rows", "FIELD", "Give it a row for each element of this list", to.rows);
  command.text("--markdown", "DIR", "A Markdown file for each document", to.markdown);
}

namespace {

int export_command(const Arguments& arguments, Console& console) {
  if (arguments.files.empty()) refuse("there is nothing to export; name a file of results from `foveal batch`");
  if (!arguments.batch.csv && !arguments.batch.markdown) refuse("say what to write, with --csv or --markdown");
  check_exports(arguments.batch, arguments.files);
  write_exports(arguments, arguments.files, console);
  return 0;
}

}  // namespace

Command declare_export(Arguments& to) {
  Command command{.name = "export",
                  .summary = "Turn batch results into CSV or Markdown",
                  .example = "foveal export pages.jsonl --markdown pages/",
                  .run = export_command};
  add_files(command, to, "Results of `foveal batch`, such as those of all its shards");
  add_export_options(command, to.batch);
  const auto set_password = [&](const std::string& value) { to.request.password = value; };
  command.text("--password", "TEXT", "Opens the PDFs that need one, to cut out their pictures", set_password);
  return command;
}

}  // namespace foveal
