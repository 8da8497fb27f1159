#include "cli/job.h"

#include "base/error.h"
#include "base/hash.h"
#include "cli/load.h"
#include "jobs/export/export.h"

namespace foveal {
namespace {

/// A folder is known by its place and its weights' times, since reading them would take long.
std::string describe_weights(const std::string& model) {
  std::error_code error;
  if (!std::filesystem::is_directory(model, error)) return model;
  std::uint64_t times = 0;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(model)) {
    if (entry.path().extension() == ".safetensors") times += entry.last_write_time(error).time_since_epoch().count();
  }
  return fmt::format("{} {}", std::filesystem::canonical(model).string(), times);
}

jobs::JobIdentity identity_of(const Arguments& arguments, const jobs::Question& question, bool per_page) {
  const auto hashed = [](const Json& parts) {
    return fmt::format("{:08x}", hash_of(parts.dump(-1, ' ', false, Json::error_handler_t::replace)) >> 32);
  };
  const Request& request = question.of_files;
  // The prompt of `ocr` is the model's own, which is not known until that is loaded.
  Json prompt = request.messages.empty() ? "" : std::get<std::string>(request.messages.back().content.front());
  if (question.is_ocr) prompt = {"ocr", prompt};
  if (request.trim_margins) prompt = {"trimmed", prompt};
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

jobs::Inputs list_inputs(const Arguments& arguments, bool per_page, const jobs::Results* results, Console& console) {
  const BatchArguments& options = arguments.batch;
  if (options.mix && options.redo) refuse("--mix and --redo contradict each other; give one");
  jobs::Inputs inputs = jobs::list_items({arguments.files, per_page, arguments.request.pages, options.shard,
                                          options.shards, arguments.request.password, options.is_ocr},
                                         results);
  if (inputs.hidden + inputs.not_media > 0) {
    console.notice(fmt::format("skipped {} hidden and {} other files that are not {}", inputs.hidden, inputs.not_media,
                               options.is_ocr ? "documents or pictures" : "media"));
  }
  if (inputs.unreadable > 0) {
    console.notice(fmt::format("{} files cannot be read now; their earlier results stay", inputs.unreadable));
  }
  if (inputs.items.empty() && options.shards == 1) {
    refuse("the inputs hold no {}", options.is_ocr ? "image or PDF" : "image, PDF, video, sound or request");
  }
  return inputs;
}

jobs::Tally do_items(const Arguments& arguments, const jobs::Question& question, const jobs::JobIdentity& job,
                     std::span<const jobs::Item* const> items, const jobs::Keep& keep,
                     const std::function<void()>& tick, Console& console) {
  LoadedModel model = load_model(arguments, console);
  const Stopwatch stopwatch;
  const auto report = [&](const jobs::Tally& so_far) {
    tick();
    show_progress(so_far, items.size(), stopwatch.milliseconds() / 1000, console);
  };
  jobs::Tally tally = jobs::work_through(items, arguments.batch.at_once, question, job, model.engine, keep, report);
  console.end_progress();
  console.status(fmt::format("Answered {} in {}, and {} failed", tally.done - tally.failed,
                             duration_of(stopwatch.milliseconds() / 1000), tally.failed));
  return tally;
}

jobs::Tally resume_job(const Arguments& arguments, const jobs::Question& question, const jobs::Inputs& inputs,
                       bool per_page, jobs::Results& results, Console& console) {
  const BatchArguments& options = arguments.batch;
  const jobs::JobIdentity job = identity_of(arguments, question, per_page);
  const auto others = options.mix    ? jobs::OtherJobs::kMix
                      : options.redo ? jobs::OtherJobs::kRedo
                                     : jobs::OtherJobs::kRefuse;
  const std::vector<const jobs::Item*> left = jobs::items_left(inputs.items, results, job, others, question.limits);
  console.status(fmt::format("{}, of which {} left", counted(inputs.items.size(), options.is_ocr ? "page" : "item"),
                             counted(left.size(), "is", "are")));

  jobs::Tally tally;
  // Other ranks would wait for this one's engine.
  if (!left.empty() || arguments.engine.tensor_parallel > 1) {
    const auto keep = [&](std::size_t /*place*/, const jobs::Record& record, const Json& fields) {
      // `ocr` writes only the Markdown that is missing, so that a user's corrections stay until there is news.
      if (options.is_ocr && (!record.failed || results.find(record.id) == nullptr)) {
        std::error_code missing;
        remove(jobs::markdown_path(options.output.value_or(""), record.name), missing);
      }
      results.append(record, fields);
    };
    tally = do_items(arguments, question, job, left, keep, [] {}, console);
  }
  if (const int stay = results.tidy(inputs.items, inputs.sources, options.redo ? &job : nullptr); stay > 0) {
    console.notice(fmt::format(
        "{} results of another job stay, as their files are not among the inputs; delete them, or go on with --mix",
        stay));
  }
  return tally;
}

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

}  // namespace foveal
