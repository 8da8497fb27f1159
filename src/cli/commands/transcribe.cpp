#include <cmath>

#include "api/field.h"
#include "api/json_text.h"
#include "api/result_json.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/job.h"
#include "cli/options/options.h"
#include "jobs/export/export.h"
#include "text/transcript_writer.h"

namespace foveal {
namespace {

using PieceEntry = jobs::FinishedItems::Entry;

/// Takes every piece in order. It prints what belongs on stdout, and writes the files of `-o`.
class TranscriptReport {
 public:
  TranscriptReport(const Arguments& arguments, bool names_files, Console& console)
      : arguments_(arguments), names_files_(names_files), console_(console) {}

  void take(const PieceEntry& piece) {
    if (!file_ || file_->id != piece.document) start_file(piece);
    File& file = *file_;  // NOLINT(bugprone-unchecked-optional-access): start_file sets it.
    const api::Field line{piece.line, "a result"};
    if (!piece.error.empty()) {
      ++failed_;
      if (file.error.empty()) file.error = piece.error;
      return;
    }
    for (const api::Field& notice : line["notices"].items_if_given()) {
      if (std::ranges::count(file.notices, notice.text()) > 0) continue;
      file.notices.push_back(notice.text());
      // These would break up a transcript that goes to the same terminal.
      notices_.push_back(fmt::format("{}: {}", file.id, notice.text()));
    }
    file.segments.push_back({line["start"].number(0, INFINITY).value_or(0), line["end"].number(0, INFINITY).value_or(0),
                             piece.text, line["language"].text_if_given(), line["flag"].text_if_given()});
    if (prints_transcript()) console_.print(file.writer.add(file.segments.back()));
  }

  /// Gives the exit status.
  int finish() {
    finish_file();
    for (const std::string& notice : notices_) console_.notice(notice);
    if (const auto& folder = arguments_.batch.output)
      console_.status(fmt::format("Wrote {} to {}", counted(written_, "transcript"), *folder));
    return failed_ > 0 ? 1 : 0;
  }

 private:
  struct File {
    std::string id;
    std::string name;
    TranscriptWriter writer;
    std::vector<Segment> segments;
    std::vector<std::string> notices;
    std::string error;
  };

  bool prints_transcript() const { return !arguments_.json && !arguments_.batch.output; }

  void start_file(const PieceEntry& piece) {
    finish_file();
    const std::string name = api::Field{piece.line, "a result"}["foveal"]["name"].text_if_given();
    const File& file = file_.emplace(File{piece.document, name, TranscriptWriter(arguments_.speech.format)});
    if (!prints_transcript()) return;
    console_.print((names_files_ ? fmt::format("==> {} <==\n", escape_controls(file.id)) : "") + file.writer.opening());
  }

  void finish_file() {
    if (!file_) return;
    File& file = *file_;
    if (prints_transcript()) console_.print(file.writer.closing());
    if (arguments_.batch.output && file.error.empty()) write(file);
    if (!arguments_.json) return;
    Transcription whole = transcription_of(std::move(file.segments));
    whole.notices = std::move(file.notices);
    Json fields = {{"file", file.id}};
    fields.update(api::json_of(whole));
    if (!file.error.empty()) fields["error"] = file.error;
    console_.print(api::json_text(fields) + "\n");
  }

  void write(const File& file) {
    const std::filesystem::path path = output_path(arguments_, file.name);
    if (exists(path)) return;
    jobs::Replacement transcript(jobs::with_its_folder(path));
    transcript.append(format_transcript(file.segments, arguments_.speech.format));
    transcript.finish();
    ++written_;
  }

  const Arguments& arguments_;
  bool names_files_;
  Console& console_;
  std::optional<File> file_;
  std::vector<std::string> notices_;
  int failed_ = 0;
  int written_ = 0;
};

int transcribe_to_stdout(const Arguments& arguments, const jobs::Question& question, Console& console) {
  const jobs::Inputs inputs = list_inputs(arguments, true, nullptr, console, [&] { return question.cutting; });
  const bool has_several = inputs.items.front().source != inputs.items.back().source;
  if (has_several && !arguments.json && arguments.speech.format != TranscriptFormat::kText) {
    refuse("each recording needs its own file of subtitles; name a folder for them with -o DIR");
  }
  TranscriptReport report(arguments, has_several, console);
  do_items_in_order(arguments, question, inputs, [&](const PieceEntry& piece) { report.take(piece); }, console);
  return report.finish();
}

int transcribe_to_folder(const Arguments& arguments, const jobs::Question& question, const std::string& folder,
                         Console& console) {
  // The formats are cut differently, so each has its own results.
  const std::string path = results_in(folder, fmt::format("transcribe-{}.jsonl", name_of(arguments.speech.format)));
  jobs::Results results(path);
  const jobs::Inputs inputs = list_inputs(arguments, true, &results, console, [&] { return question.cutting; });
  resume_job(arguments, question, inputs, true, results, console);

  TranscriptReport report(arguments, false, console);
  for_each_result(path, inputs, [&](const PieceEntry& piece) { report.take(piece); });
  return report.finish();
}

int transcribe_command(const Arguments& arguments, Console& console) {
  if (arguments.files.empty()) refuse("there is no FILE; name sound files, videos or folders");
  const jobs::Question question{.limits = limits_of(arguments),
                                .transcription = transcribe_options_of(arguments),
                                .cutting = cutting_of(arguments)};
  const auto same_question = [&](bool /*has_files*/) { return jobs::Question(question); };
  if (const auto status = work_for_coordinator(arguments, true, same_question, console)) return *status;
  const std::optional<std::string>& folder = arguments.batch.output;
  return folder ? transcribe_to_folder(arguments, question, *folder, console)
                : transcribe_to_stdout(arguments, question, console);
}

}  // namespace

Command declare_transcribe(Arguments& to) {
  Command command{.name = "transcribe",
                  .summary = "Turn speech of any length into text or subtitles",
                  .example = "foveal transcribe Qwen/Qwen3-ASR-0.6B talk.mp4 --format srt -o subtitles/",
                  .run = transcribe_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Sound files, videos, or folders of them");
  command.set_defaults = [&] {
    set_job_defaults(to);
    to.batch.takes = jobs::Takes::kRecordings;
  };
  command.heading("The transcript");
  const auto set_format = [&](const std::string& value) {
    using enum TranscriptFormat;
    to.speech.format = lowercase(value) == "txt" ? kText : parse_choice("--format", value, {kText, kSrt, kVtt});
  };
  command.text("--format", "text|srt|vtt", "Plain text, or subtitles (default: text)", set_format, Repeat::kLast);
  command.text("-p,--prompt", "TEXT", "Names and terms that may come up", to.prompt);
  add_speech_options(command, to.speech);
  add_part_of_recording_options(command, to.request.clips);
  command.heading("The job");
  command.text("-o,--output", "DIR", "Write a file for each recording. The same command again does what is left",
               to.batch.output);
  add_resume_options(command, to.batch);
  add_engine_options(command, to);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
  command.flag("--json", "A line of JSON for each recording, with its text and its segments", to.json);
  return command;
}

}  // namespace foveal
