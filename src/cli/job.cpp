#include "cli/job.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_set>

#include "base/error.h"
#include "cli/inputs.h"
#include "cli/job_identity.h"
#include "jobs/export/export.h"
#include "jobs/link.h"
#include "text/transcript_writer.h"
#include "transcribe/languages.h"

namespace foveal {
namespace {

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

void note_results_known_by_name(const Arguments& arguments, const jobs::Results& results, const jobs::JobIdentity& job,
                                Console& console) {
  const auto is_unsure = [&](const jobs::JobIdentity& old) { return old.content.empty() && old.is_same_as(job); };
  if (std::filesystem::is_directory(arguments.model) || std::ranges::none_of(results.jobs(), is_unsure)) return;
  console.notice(fmt::format(
      "some results give only the name of their model; if {} has changed since they were made, name another output",
      arguments.model));
}

std::vector<const jobs::Item*> addresses_of(const std::vector<jobs::Item>& items) {
  std::vector<const jobs::Item*> addresses;
  addresses.reserve(items.size());
  for (const jobs::Item& item : items) addresses.push_back(&item);
  return addresses;
}

void show_end(const jobs::Tally& tally, double seconds, Console& console) {
  console.end_progress();
  console.status(
      fmt::format("Answered {} in {}, and {} failed", tally.done - tally.failed, duration_of(seconds), tally.failed));
}

/// `tick` is called on this thread, several times a second.
jobs::Tally do_items(const Arguments& arguments, Engine& engine, const jobs::Question& question,
                     const jobs::JobIdentity& job, std::span<const jobs::Item* const> items, const jobs::Keep& keep,
                     const std::function<void()>& tick, Console& console) {
  const Stopwatch stopwatch;
  const auto report = [&](const jobs::Tally& so_far) {
    tick();
    show_progress(so_far, items.size(), stopwatch.milliseconds() / 1000, console);
  };
  jobs::Tally tally = jobs::work_through(items, arguments.batch.at_once, question, job, engine, keep, report);
  show_end(tally, stopwatch.milliseconds() / 1000, console);
  return tally;
}

/// The first group of lines is for each worker's start, and the second has the items.
jobs::Tally have_workers_do(jobs::Link& link, bool has_files, jobs::JobIdentity& job,
                            std::span<const jobs::Item* const> items, const jobs::Keep& keep, Console& console) {
  link.send(has_files ? "files\n" : "requests\n");
  link.end_group();
  for (const jobs::Item* item : items) link.send(jobs::line_of(*item));
  link.end_group();

  const Stopwatch stopwatch;
  jobs::Tally tally;
  while (tally.done < std::ssize(items)) {
    const std::optional<std::string> line = link.receive();
    if (!line)
      fail("the workers stopped with {} left; run the same command again", counted(items.size() - tally.done, "item"));
    const auto [record, fields] = jobs::parts_of_line(*line);
    if (!record.job.is_same_as(job)) {
      fail(
          "a worker has other weights or settings than the job; give every machine the same model and the same foveal");
    }
    job = record.job;  // The coordinator itself may have known the model only by its name.
    keep(0, record, fields);
    tally.count(record, fields);
    show_progress(tally, items.size(), stopwatch.milliseconds() / 1000, console);
    tally.new_errors.clear();
  }
  show_end(tally, stopwatch.milliseconds() / 1000, console);
  return tally;
}

/// What a job calls its items, and the files that it takes.
struct JobWords {
  const char* item;
  const char* files;
  const char* file;
};

JobWords words_of(jobs::Takes takes) {
  if (takes == jobs::Takes::kPages) return {"page", "documents or pictures", "image or PDF"};
  if (takes == jobs::Takes::kRecordings) return {"piece", "sound or video", "sound or video"};
  return {"item", "media", "image, PDF, video, sound or request"};
}

}  // namespace

// Items share only their prompt's start, so the caches need not grow with the job.
void set_job_defaults(Arguments& to) {
  to.engine = {.tensor_parallel = to.engine.tensor_parallel,
               .kv_contexts = 64,
               .step_ms = 4000,
               .prefix_cache_bytes = 16'000'000,
               .encoder_cache_bytes = 0};
  to.cached_states = 16;
  to.request.sampling.stop_loops = true;
}

void add_resume_options(Command& command, BatchArguments& to) {
  command.number<int>("--parallel", "Items at a time (default 16)", to.at_once, {1, 256});
  command.flag("--mix", "Keep results from another model, prompt or schema", to.mix);
  command.flag("--redo", "Replace them, and those that fell short under a lower limit", to.redo);
}

jobs::Limits limits_of(const Arguments& arguments) {
  const Request& request = arguments.request;
  return {request.sampling.max_tokens.value_or(kMostJobTokens), request.max_image_tokens, arguments.engine.context,
          arguments.engine.context == 0};
}

Cutting cutting_of(const Arguments& arguments) {
  const ClipOptions& clips = arguments.request.clips;
  if (clips.end && *clips.end <= clips.start) refuse("--end must be after --start");
  return {arguments.speech.piece_seconds.value_or(usual_piece_seconds(arguments.speech.format)), clips.start,
          clips.end};
}

TranscribeOptions transcribe_options_of(const Arguments& arguments) {
  return {.language = std::string(language_named(arguments.speech.language.value_or(""))),
          .prompt = arguments.prompt ? read_prompt(arguments) : "",
          .piece_seconds = cutting_of(arguments).piece_seconds,
          .request = arguments.request};
}

jobs::Inputs list_inputs(const Arguments& arguments, bool per_page, const jobs::Results* results, Console& console,
                         const std::function<std::optional<Cutting>()>& cutting) {
  const BatchArguments& options = arguments.batch;
  if (options.mix && options.redo) refuse("--mix and --redo contradict each other; give one");
  if (results == nullptr && (options.mix || options.redo)) {
    refuse("--mix and --redo are about earlier results, so they need -o DIR");
  }
  const JobWords words = words_of(options.takes);
  const auto show_cutting = [&](const std::string& id, double share) { console.progress("Finding pauses", share, id); };
  jobs::Inputs inputs =
      jobs::list_items({arguments.files, per_page, arguments.request.pages, options.shard, options.shards,
                        arguments.request.password, options.takes, cutting, show_cutting},
                       results);
  console.end_progress();
  for (const std::string& notice : inputs.notices) console.notice(notice);
  if (inputs.hidden + inputs.not_media > 0) {
    console.notice(fmt::format("skipped {} hidden and {} other files that are not {}", inputs.hidden, inputs.not_media,
                               words.files));
  }
  if (inputs.unreadable > 0) {
    console.notice(fmt::format("{} files cannot be read now; their earlier results stay", inputs.unreadable));
  }
  if (inputs.items.empty() && options.shards == 1) refuse("the inputs hold no {}", words.file);
  return inputs;
}

void do_items_in_order(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       const std::function<void(const jobs::FinishedItems::Entry&)>& take, Console& console) {
  if (jobs::Link::open(jobs::Link::Role::kCoordinator))
    refuse("a job on a cluster needs a place for its results; give -o DIR");
  const std::vector<const jobs::Item*> items = addresses_of(inputs.items);
  // One file that cannot be read is not worth loading a model.
  if (items.size() == 1 && !items[0]->error.empty()) throw InputError(items[0]->error);

  std::mutex mutex;
  std::map<std::size_t, std::string> waiting;
  std::size_t taken = 0;
  const auto keep = [&](std::size_t place, const jobs::Record& record, const Json& fields) {
    const std::scoped_lock lock(mutex);
    waiting[place] = jobs::line_of(record, fields);
  };
  const auto take_ready = [&] {
    const std::scoped_lock lock(mutex);
    while (const auto next = waiting.extract(taken)) {
      take(jobs::FinishedItems::entry_of(Json::parse(next.mapped())));
      ++taken;
    }
  };
  LoadedModel model = load_model(arguments, console);
  do_items(arguments, model.engine, question, {}, items, keep, take_ready, console);
}

std::string results_in(const std::string& folder, std::string_view name) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("cannot make the folder '{}': {}; -o names a folder", folder, error.message());
  return std::filesystem::path(folder) / name;
}

std::filesystem::path output_path(const Arguments& arguments, const std::string& name) {
  std::filesystem::path path = jobs::markdown_path(arguments.batch.output.value_or(""), name);
  if (arguments.batch.takes == jobs::Takes::kPages) return path;
  const TranscriptFormat format = arguments.speech.format;
  return path.replace_extension(format == TranscriptFormat::kText ? "txt" : name_of(format));
}

jobs::Tally resume_job(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       bool per_page, jobs::Results& results, Console& console) {
  const BatchArguments& options = arguments.batch;
  jobs::JobIdentity job = identify_job(arguments, question, per_page, nullptr, results.jobs());
  const auto others = options.mix    ? jobs::OtherJobs::kMix
                      : options.redo ? jobs::OtherJobs::kRedo
                                     : jobs::OtherJobs::kRefuse;
  std::vector<const jobs::Item*> left = jobs::items_left(inputs.items, results, job, others, question.limits);
  console.status(fmt::format("{}, of which {} left", counted(inputs.items.size(), words_of(options.takes).item),
                             counted(left.size(), "is", "are")));

  const auto keep = [&](std::size_t /*place*/, const jobs::Record& record, const Json& fields) {
    // `ocr` and `transcribe` write only the files that are missing, so that corrections stay until there is news.
    if (!record.name.empty() && (!record.failed || results.find(record.id) == nullptr)) {
      std::error_code missing;
      remove(output_path(arguments, record.name), missing);
    }
    results.append(record, fields);
  };
  jobs::Tally tally;
  // Other ranks would wait for this one's engine.
  const bool needs_model =
      !left.empty() || arguments.engine.tensor_parallel > 1 || (options.redo && job.content.empty());
  if (const auto link = jobs::Link::open(jobs::Link::Role::kCoordinator)) {
    if (!left.empty()) tally = have_workers_do(*link, inputs.has_files, job, left, keep, console);
  } else if (needs_model) {
    LoadedModel model = load_model(arguments, console);
    // Loading may have downloaded other weights than the results were made with.
    job = identify_job(arguments, question, per_page, &model, {job});
    left = jobs::items_left(inputs.items, results, job, others, question.limits);
    note_results_known_by_name(arguments, results, job, console);
    tally = do_items(arguments, model.engine, question, job, left, keep, [] {}, console);
  }
  if (const int stay = results.tidy(inputs.items, inputs.sources, options.redo ? &job : nullptr); stay > 0) {
    console.notice(fmt::format(
        "{} results of another job stay, as their files are not among the inputs; delete them, or go on with --mix",
        stay));
  }
  return tally;
}

std::optional<int> work_for_coordinator(const Arguments& arguments, bool per_page,
                                        const std::function<jobs::Question(bool has_files)>& question_of,
                                        Console& console) {
  const auto link = jobs::Link::open(jobs::Link::Role::kWorker);
  if (!link) return {};
  const jobs::Question question = question_of(link->receive() == "files\n");
  link->receive();
  LoadedModel model = load_model(arguments, console);
  const jobs::JobIdentity job = identify_job(arguments, question, per_page, &model, {});
  const auto send = [&](std::size_t /*place*/, const jobs::Record& record, const Json& fields) {
    link->send(jobs::line_of(record, fields));
  };
  for (std::vector<jobs::Item> group; !(group = jobs::receive_items(*link)).empty(); link->end_group()) {
    jobs::work_through(addresses_of(group), arguments.batch.at_once, question, job, model.engine, send,
                       [](const jobs::Tally&) {});
  }
  return 0;
}

void for_each_result(const std::string& path, const jobs::Inputs& inputs,
                     const std::function<void(const jobs::FinishedItems::Entry&)>& take) {
  std::unordered_set<std::string_view> asked;
  for (const jobs::Item& item : inputs.items) asked.insert(item.id);
  jobs::FinishedItems({&path, 1}).for_each([&](const jobs::FinishedItems::Entry& entry) {
    if (asked.contains(entry.id)) take(entry);
  });
}

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

}  // namespace foveal
