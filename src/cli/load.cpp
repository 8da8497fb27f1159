#include "cli/load.h"

#include <fmt/format.h>

#include <utility>

#include "base/units.h"
#include "families/open_source.h"
#include "foveal/info.h"
#include "foveal/packed.h"
#include "foveal/ranks.h"

namespace foveal {
namespace {

class DownloadMeter {
 public:
  DownloadMeter(Console& console, std::filesystem::path (*folder)()) : console_(&console), folder_(folder) {}

  void operator()(std::int64_t done, std::int64_t total) {
    // An adapter and its base model are two downloads.
    const bool is_new = std::exchange(total_, total) != total;
    if (is_new) {
      console_->status(fmt::format("Downloading {} of weights to {}", format_bytes(total), folder_().string()));
    }
    if (is_new || done < first_) {
      first_ = done;
      since_first_ = {};
    }
    const double bytes_per_s = 1000.0 * static_cast<double>(done - first_) / (since_first_.milliseconds() + 1);
    console_->progress("Downloading", static_cast<double>(done) / static_cast<double>(total),
                       fmt::format("{} of {}, {}/s", format_bytes(done), format_bytes(total),
                                   format_bytes(static_cast<std::int64_t>(bytes_per_s))));
  }

 private:
  Console* console_;
  std::filesystem::path (*folder_)();
  std::int64_t total_ = -1;
  std::int64_t first_ = 0;  ///< A resumed download starts above zero.
  Stopwatch since_first_;
};

FetchedModel fetch_all(const Arguments& arguments, Console& console) {
  EngineOptions engine = arguments.engine;
  engine.weights = arguments.weights;
  if (engine.draft == Draft::kModel) {
    FetchOptions of_draft = fetch_options(console);
    of_draft.without_mmproj = true;
    engine.draft_model = fetch_model(arguments.draft_model, of_draft);
  }
  FetchOptions options = fetch_options(console);
  options.without_weights = !arguments.weights.empty();
  const auto check = [&](const std::filesystem::path& folder, const EngineOptions& chosen) {
    check_memory(folder, chosen);
    if (arguments.request.speak) check_voice(folder, chosen, arguments.request.voice);
  };
  FetchedModel fetched = fetch_with_adapter(arguments.model, engine, options, check);
  options.on_progress = DownloadMeter(console, packed_cache_folder);
  fetched.options.weights = fetch_weights(arguments.weights, options);
  return fetched;
}

}  // namespace

FetchOptions fetch_options(Console& console) {
  return {
      .on_progress = DownloadMeter(console, hub_cache_folder),
      .on_notice = [&console](const std::string& text) { console.notice(Speller().spell(text)); },
      .inspect = [](const std::filesystem::path& folder) { describe_model(folder); },
  };
}

std::string describe_precision(Precision precision, const std::string& quantization) {
  return quantization.empty() ? name_of(precision) : fmt::format("{} ({})", name_of(precision), quantization);
}

bool is_later_rank(int ranks) { return ranks > 1 && describe_launch().rank > 0; }

int rank_command(const Arguments& arguments, Console& console) {
  console.set_silent();
  // Only rank 0 guesses, so no other fetches a draft model.
  Arguments own = arguments;
  own.engine.draft = Draft::kOff;
  const auto [folder, engine] = fetch_all(own, console);
  serve_as_rank(folder, engine);
  return 0;
}

LoadedModel load_model(const Arguments& arguments, Console& console) {
  auto [folder, options] = fetch_all(arguments, console);
  if (arguments.cached_states > 0) {
    options.prefix_cache_bytes += arguments.cached_states * describe_model(folder, options).state_bytes;
  }
  const auto source = open_source(folder, options);
  const Precision precision = options.precision == Precision::kAuto ? source->own_precision() : options.precision;
  const Stopwatch stopwatch;
  Engine engine(folder, options, [&](double fraction) { console.progress("Loading", fraction); });
  std::vector<std::string> notices = engine.notices();
  if (arguments.request.speak) {
    const auto show = [&](double fraction) { console.progress("Loading the voice", fraction); };
    std::ranges::move(engine.load_voice(show), std::back_inserter(notices));
  }
  const double load_ms = stopwatch.milliseconds();
  console.end_progress();
  notices = arguments.speller.spell_each(std::move(notices));
  for (const std::string& text : notices) console.notice(text);
  if (arguments.verbose) {
    console.detail(fmt::format("Loaded {} in {:.0f} ms: {} on {} ({}), {} threads, a context of {} tokens",
                               folder.string(), load_ms, describe_precision(precision, source->quantization()),
                               name_of(arguments.engine.device), describe_machine().kernels, engine.threads(),
                               engine.context()));
  }
  return {folder,          std::move(engine), load_ms,   std::move(notices),
          options.weights, options,           precision, source->quantization()};
}

}  // namespace foveal
