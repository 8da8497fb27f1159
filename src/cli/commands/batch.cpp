#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/sampling_options.h"
#include "cli/commands/commands.h"
#include "cli/commands/export.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "jobs/plan.h"
#include "jobs/work.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// An answer can run on without repeating itself, as when it counts.
constexpr int kMostBatchTokens = 8192;

jobs::Question question_of(const Arguments& arguments, bool has_files, Console& console) {
  Request request = arguments.request;
  Sampling& sampling = request.sampling;
  if (!sampling.temperature && !has_filter(sampling)) sampling.temperature = 0;
  request.fallback_max_tokens = kMostBatchTokens;
  request.split_reasoning = true;
  request.messages = read_opening(arguments).messages;
  const std::string prompt = has_files || arguments.prompt ? read_prompt(arguments) : "";
  if (has_files && prompt.empty() && !arguments.schema_file) refuse("the prompt is empty; give one with -p TEXT");
  if (!has_files && (arguments.prompt || arguments.system))
    console.notice("-p and --system are for files, and requests bring their own");
  request.messages.push_back({.role = "user", .content = {prompt}});
  apply_schema(arguments, request);
  jobs::Question question{request, request, arguments.model};
  question.of_requests.messages.clear();
  return question;
}

/// A folder is known by its place and its weights' times, since reading them would take long.
std::string describe_weights(const std::string& model) {
  std::error_code error;
  if (!fs::is_directory(model, error)) return model;
  std::uint64_t times = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(model)) {
    if (entry.path().extension() == ".safetensors") times += entry.last_write_time(error).time_since_epoch().count();
  }
  return fmt::format("{} {}", fs::canonical(model).string(), times);
}

jobs::JobIdentity identity_of(const Arguments& arguments, const jobs::Question& question, bool per_page) {
  const auto hashed = [](const Json& parts) {
    return fmt::format("{:08x}", hash_of(parts.dump(-1, ' ', false, Json::error_handler_t::replace)) >> 32);
  };
  const Request& request = question.of_files;
  const std::string& prompt = std::get<std::string>(request.messages.back().content.front());
  Json pages = Json::array();  // They choose among items that are pages, and change those that are documents.
  if (!per_page) {
    for (const PageRange range : request.pages) pages.push_back({range.first, range.last});
  }
  const Json think = request.think ? Json(*request.think) : Json();
  return {hashed({describe_weights(arguments.model), describe_weights(arguments.weights),
                  name_of(arguments.engine.precision)}),
          hashed({prompt, arguments.system.value_or(""),
                  request.reasoning_effort.empty() ? think : Json(request.reasoning_effort), arguments.hide_schema,
                  per_page, pages}),
          hashed(request.schema)};
}

std::string duration_of(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

void show_progress(const jobs::Tally& tally, std::size_t total, double seconds, Console& console) {
  for (const std::string& error : tally.new_errors) console.notice(error);
  std::string amount = fmt::format("{} of {}", tally.done, total);
  if (const double per_second = (tally.done - tally.failed) / seconds; per_second > 0) {
    amount += fmt::format(", {:.1f} a minute, {} left", 60 * per_second,
                          duration_of(static_cast<double>(total - tally.done) / per_second));
  }
  console.progress("Answering", tally.done / static_cast<double>(total), amount);
}

void check_output(const Arguments& arguments, const std::string& output) {
  if (arguments.files.empty()) refuse("there is no INPUT; name folders, files or a batch JSONL");
  if (arguments.batch.mix && arguments.batch.redo) refuse("--mix and --redo contradict each other; give one");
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
  jobs::Results results(output);
  const bool per_page = options.per_page.value_or(!arguments.schema_file);
  const auto [items, sources, hidden, not_media, unreadable, has_files] =
      jobs::list_items({arguments.files, per_page, arguments.request.pages, options.shard, options.shards}, results);
  if (hidden + not_media > 0)
    console.notice(fmt::format("skipped {} hidden and {} other files that are not media", hidden, not_media));
  if (unreadable > 0)
    console.notice(fmt::format("{} files cannot be read now; their earlier results stay", unreadable));
  if (items.empty() && options.shards == 1) refuse("the inputs hold no image, PDF, video, sound or request");

  const jobs::Question question = question_of(arguments, has_files, console);
  const jobs::JobIdentity job = identity_of(arguments, question, per_page);
  const auto others = options.mix    ? jobs::OtherJobs::kMix
                      : options.redo ? jobs::OtherJobs::kRedo
                                     : jobs::OtherJobs::kRefuse;
  const std::vector<const jobs::Item*> left = jobs::items_left(items, results, job, others);
  console.status(fmt::format("{} items, of which {} are left", items.size(), left.size()));

  jobs::Tally tally;
  // Other ranks would wait for this one's engine.
  if (!left.empty() || arguments.engine.tensor_parallel > 1) {
    LoadedModel model = load_model(arguments, console);
    const Stopwatch stopwatch;
    const auto report = [&](const jobs::Tally& so_far) {
      show_progress(so_far, left.size(), stopwatch.milliseconds() / 1000, console);
    };
    tally = jobs::work_through(left, options.at_once, question, job, model.engine, results, report);
    console.end_progress();
    console.status(fmt::format("Answered {} in {}, and {} failed", tally.done - tally.failed,
                               duration_of(stopwatch.milliseconds() / 1000), tally.failed));
  }
  if (const int stay = results.tidy(items, sources, options.redo ? &job : nullptr); stay > 0) {
    console.notice(fmt::format(
        "{} results of another job stay, as their files are not among the inputs; delete them, or go on with --mix",
        stay));
  }
  if (tally.cut_off > 0) console.notice(fmt::format("{} answers were cut off; see their finish_reason", tally.cut_off));
  if (tally.with_notices > 0)
    console.notice(fmt::format("{} results have notices, such as of a shrunk image", tally.with_notices));
  write_exports(options, {&output, 1}, console);
  return tally.failed > 0 ? 1 : 0;
}

void add_job_options(Command& command, BatchArguments& to) {
  command.heading("The job");
  command.text("-o,--output", "OUT.jsonl", "The results. The same command again does what is left", to.output);
  const auto set_per = [&](const std::string& value) {
    if (lowercase(value) != "page" && lowercase(value) != "file") refuse("--per must be page or file, not '{}'", value);
    to.per_page = lowercase(value) == "page";
  };
  command.text("--per", "page|file", "What an item is (default: page, or file with --schema)", set_per, Repeat::kLast);
  const auto set_shard = [&](const std::string& value) {
    const std::size_t slash = value.find('/');
    if (slash == std::string::npos) refuse("--shard must be I/N, as in 1/4, not '{}'", value);
    to.shards = parse_number<int>("--shard's N", value.substr(slash + 1), {1});
    to.shard = parse_number<int>("--shard's I", value.substr(0, slash), {0, to.shards}) % to.shards;
  };
  command.text("--shard", "I/N", "Do one of N parts, counted from 0 or from 1", set_shard, Repeat::kLast);
  command.number<int>("--parallel", "Items at a time (default 16)", to.at_once, {1, 256});
  command.flag("--mix", "Keep results from another model, prompt or schema", to.mix);
  command.flag("--redo", "Replace them", to.redo);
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
  // Items share only their prompt's start, so the caches need not grow with the job.
  command.set_defaults = [&] {
    to.engine = {.tensor_parallel = to.engine.tensor_parallel,
                 .kv_contexts = 64,
                 .step_ms = 4000,
                 .prefix_cache_bytes = 16'000'000,
                 .encoder_cache_bytes = 0};
    to.cached_states = 16;
    to.request.sampling.stop_loops = true;
  };
  add_job_options(command, to.batch);
  command.heading("The prompt");
  command.text("-p,--prompt", "TEXT", "The question about each item; without it, it is read from stdin", to.prompt);
  command.text("--system", "TEXT", "A system message", to.system);
  add_think_options(command, to);
  add_schema_options(command, to);
  add_export_options(command, to.batch);
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
  return command;
}

}  // namespace foveal
