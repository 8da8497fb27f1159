#include "cli/load.h"

#include <fmt/core.h>

#include "base/units.h"
#include "foveal/info.h"

namespace foveal {
namespace {

class DownloadMeter {
 public:
  explicit DownloadMeter(Console& console) : console_(&console) {}

  void operator()(std::int64_t done, std::int64_t total) {
    if (first_ < 0) {
      console_->status(
          fmt::format("Downloading {} of weights to {}", format_bytes(total), hub_cache_folder().string()));
    }
    if (first_ < 0 || done < first_) {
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
  std::int64_t first_ = -1;  ///< A resumed download starts above zero.
  Stopwatch since_first_;
};

}  // namespace

FetchOptions fetch_options(Console& console) {
  return {
      .on_progress = DownloadMeter(console),
      .on_notice = [&console](const std::string& text) { console.notice(text); },
      .inspect = [](const std::filesystem::path& folder) { describe_model(folder); },
  };
}

LoadedModel load_model(const Arguments& arguments, Console& console) {
  FetchOptions options = fetch_options(console);
  options.inspect = [&](const std::filesystem::path& folder) {
    describe_model(folder);
    check_memory(folder, arguments.engine);
  };
  const std::filesystem::path folder = fetch_model(arguments.model, options);

  const Stopwatch stopwatch;
  Engine engine(folder, arguments.engine, [&](double fraction) { console.progress("Loading", fraction); });
  const double load_ms = stopwatch.milliseconds();
  console.end_progress();
  for (const std::string& text : engine.notices()) console.notice(text);
  if (arguments.verbose) {
    console.detail(fmt::format("Loaded {} in {:.0f} ms: {} on {} ({}), {} threads, a context of {} tokens",
                               folder.string(), load_ms, name_of(arguments.engine.precision),
                               name_of(arguments.engine.device), describe_machine().kernels, engine.threads(),
                               engine.context()));
  }
  return {folder, std::move(engine), load_ms};
}

}  // namespace foveal
