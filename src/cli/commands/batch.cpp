#include "base/error.h"
#include "base/sampling_options.h"
#include "cli/commands/commands.h"
#include "cli/commands/export.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "families/open_source.h"
#include "foveal/ranks.h"
#include "runtime/retrieval_config.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// What the model does with a file.
enum class Role { kAnswers, kEmbeds, kTranscribes };

/// Only a model that answers needs a prompt, so this must be known before one is read from stdin.
Role read_role(const Arguments& arguments, Console& console) {
  const Task given = arguments.engine.task;
  if (given == Task::kEmbed || given == Task::kRerank) return given == Task::kEmbed ? Role::kEmbeds : Role::kAnswers;
  try {
    FetchOptions options = fetch_options(console);
    options.without_weights = true;
    options.on_notice = [](const std::string& /*said_again_in_loading*/) {};
    Role role = Role::kAnswers;
    const auto read = [&](const fs::path& path, const EngineOptions& engine) {
      const auto source = open_source(path, engine);
      if (read_task(source->files(), given) == Task::kEmbed) role = Role::kEmbeds;
      if (only_transcribes(*source)) role = Role::kTranscribes;
    };
    fetch_with_adapter(arguments.model, arguments.engine, options, read);
    return role;
  } catch (const Error&) {
    return Role::kAnswers;  // A job that is done needs no model, and loading reports the error for any other.
  }
}

jobs::Question transcription_question_of(const Arguments& arguments) {
  if (arguments.schema_file || arguments.system) {
    refuse("this model only transcribes, so it takes no --schema or --system; -p gives it names and terms");
  }
  return {arguments.request,
          arguments.request,
          arguments.model,
          limits_of(arguments),
          false,
          transcribe_options_of(arguments)};
}

/// Each file gets an embedding, with the prompt after it, or a score with the prompt as the query.
jobs::Question retrieval_question_of(const Arguments& arguments, bool embeds) {
  if (arguments.schema_file || arguments.system) {
    refuse("--schema and --system are for a model that generates; --instruction tells this one what is searched for");
  }
  jobs::Question question{arguments.request, arguments.request, arguments.model, limits_of(arguments)};
  const std::string prompt = arguments.prompt || !embeds ? read_prompt(arguments) : "";
  if (!embeds && prompt.empty()) refuse("the query is empty; give one with -p TEXT");
  question.of_files.messages = {{.role = "user", .content = {embeds ? prompt : ""}}};
  question.of_files.retrieval = embeds ? Retrieval{arguments.embed, arguments.instruction, arguments.truncate}
                                       : Retrieval{Rerank{{prompt}}, arguments.instruction, arguments.truncate};
  return question;
}

jobs::Question question_of(const Arguments& arguments, bool has_files, Role role, Console& console) {
  const bool embeds = role == Role::kEmbeds;
  const bool reranks = has_files && arguments.engine.task == Task::kRerank;
  if (!embeds && (arguments.embed.dimensions > 0 || arguments.embed.is_query ||
                  (!reranks && (arguments.instruction || arguments.truncate)))) {
    refuse("the options for embedding are for files and an embedder; requests bring their own");
  }
  if (role == Role::kTranscribes) return transcription_question_of(arguments);
  if (arguments.speech.language) refuse("--language is for a model that only transcribes; name it in the prompt");
  if (embeds || reranks) return retrieval_question_of(arguments, embeds);
  Request request = arguments.request;
  Sampling& sampling = request.sampling;
  if (!sampling.temperature && !has_filter(sampling)) sampling.temperature = 0;
  request.fallback_max_tokens = kMostJobTokens;
  request.split_reasoning = true;
  request.messages = read_opening(arguments).messages;
  const std::string prompt = has_files || arguments.prompt ? read_prompt(arguments) : "";
  if (has_files && prompt.empty() && !arguments.schema_file) refuse("the prompt is empty; give one with -p TEXT");
  if (!has_files && (arguments.prompt || arguments.system))
    console.notice("-p and --system are for files, and requests bring their own");
  request.messages.push_back({.role = "user", .content = {prompt}});
  apply_schema(arguments, request);
  jobs::Question question{request, request, arguments.model, limits_of(arguments)};
  question.of_requests.messages.clear();
  question.of_requests.show_schema = arguments.show_schema;
  return question;
}

void check_output(const Arguments& arguments, const std::string& output) {
  if (arguments.files.empty()) refuse("there is no INPUT; name folders, files or a batch JSONL");
  if (arguments.batch.markdown && arguments.batch.shards > 1) {
    refuse("a shard has only some pages of a document; write --markdown with `foveal export`, from all the shards");
  }
  for (const std::string& input : arguments.files) {
    if (std::error_code missing; fs::equivalent(input, output, missing))
      refuse("{} is both an input and the output; name another", input);
  }
  check_exports(arguments.batch, {&output, 1});
  check_exports(arguments.batch, arguments.files);
}

int batch_command(const Arguments& arguments, Console& console) {
  const BatchArguments& options = arguments.batch;
  const std::string output = options.output.value_or("");
  if (output.empty()) refuse("there is no file for the results; name one with -o OUT.jsonl");
  check_output(arguments, output);
  const bool per_page = options.per ? options.per != Per::kFile : !arguments.schema_file;
  std::optional<Role> known_role;
  const auto role = [&] { return known_role ? *known_role : known_role.emplace(read_role(arguments, console)); };
  const Cutting wanted_cutting = cutting_of(arguments);
  const auto cutting = [&]() -> std::optional<Cutting> {
    const bool cuts = options.per == Per::kPiece || (options.per != Per::kFile && role() == Role::kTranscribes);
    return cuts ? std::optional(wanted_cutting) : std::nullopt;
  };
  const auto whole_question = [&](bool has_files) {
    jobs::Question question = question_of(arguments, has_files, has_files ? role() : Role::kAnswers, console);
    if (has_files) question.cutting = question.transcription ? wanted_cutting : cutting();
    return question;
  };
  if (const auto status = work_for_coordinator(arguments, per_page, whole_question, console)) return *status;
  jobs::Results results(output);
  const jobs::Inputs inputs = list_inputs(arguments, per_page, &results, console, cutting);
  const jobs::Question question = whole_question(inputs.has_files);
  if (!question.cutting && arguments.speech.piece_seconds) refuse("--piece-seconds needs --per piece");
  if (question.cutting && !arguments.request.clips.audio) refuse("a piece is only sound, so --no-audio leaves nothing");
  if (inputs.cut_videos > 0 && !question.transcription && arguments.request.clips.video) {
    console.notice(
        fmt::format("a piece is only sound, so the frames of {} are left out", counted(inputs.cut_videos, "video")));
  }
  const jobs::Tally tally = resume_job(arguments, question, inputs, per_page, results, console);
  if (tally.cut_off > 0) {
    console.notice(
        fmt::format("{} cut off; see each finish_reason, and give --redo with a higher limit to do them again",
                    counted(tally.cut_off, "answer was", "answers were")));
  }
  if (tally.flagged > 0) {
    const std::string flagged = question.transcription ? counted(tally.flagged, "item is", "items are")
                                                       : counted(tally.flagged, "page is", "pages are");
    console.notice(fmt::format("{} flagged; see each result's flag", flagged));
  }
  if (tally.with_notices > 0) {
    console.notice(fmt::format("{} notices, such as of a shrunk image",
                               counted(tally.with_notices, "result has", "results have")));
  }
  write_exports(arguments, {&output, 1}, console);
  // At any other status, mpirun would stop the shards that are still at work.
  return tally.failed > 0 && !(options.finds_shard && describe_launch().ranks > 1) ? 1 : 0;
}

void add_job_options(Command& command, BatchArguments& to) {
  command.heading("The job");
  command.text("-o,--output", "OUT.jsonl", "The results. The same command again does what is left", to.output);
  const auto set_per = [&](const std::string& value) {
    to.per = parse_choice("--per", value, {Per::kPage, Per::kFile, Per::kPiece});
  };
  command.text("--per", "page|file|piece", "What an item is (default: page, or file with --schema)", set_per,
               Repeat::kLast);
  const auto set_shard = [&](const std::string& value) {
    to.finds_shard = lowercase(value) == "auto";
    if (to.finds_shard) return;
    const std::size_t slash = value.find('/');
    if (slash == std::string::npos) refuse("--shard must be I/N, as in 1/4, or auto, not '{}'", value);
    to.shards = parse_number<int>("--shard's N", value.substr(slash + 1), {1});
    to.shard = parse_number<int>("--shard's I", value.substr(0, slash), {0, to.shards}) % to.shards;
  };
  command.text("--shard", "I/N", "Do one of N parts, counted from 0 or from 1. With auto, mpirun or Slurm says which",
               set_shard, Repeat::kLast);
  add_resume_options(command, to);
}

}  // namespace

Command declare_batch(Arguments& to) {
  Command command{
      .name = "batch",
      .summary = "Answer a question about each of many files; it can be stopped and resumed",
      .example = "foveal batch Qwen/Qwen3-VL-2B-Instruct scans/ -p \"Transcribe this page.\" -o pages.jsonl",
      .run = batch_command,
      .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Folders, files, or OpenAI's batch JSONL");
  command.set_defaults = [&] { set_job_defaults(to); };
  add_job_options(command, to.batch);
  command.heading("The prompt");
  command.text("-p,--prompt", "TEXT", "The question about each item; without it, it is read from stdin", to.prompt);
  command.text("--system", "TEXT", "A system message", to.system);
  add_think_options(command, to);
  add_schema_options(command, to);
  add_show_schema_option(command, to);
  add_retrieval_options(command, to);
  add_export_options(command, to.batch);
  add_engine_options(command, to);
  add_task_option(command, to);
  add_media_options(command, to.request);
  add_speech_options(command, to.speech);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
  return command;
}

}  // namespace foveal
