#include "prompt/attachments/attachment.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "platform/helper_pool.h"

namespace foveal {

void decode_side_by_side(std::span<Attachment* const> attachments, const std::function<void(int)>& report) {
  struct Needless : std::exception {};
  const std::thread::id caller = std::this_thread::get_id();
  std::mutex mutex;
  std::atomic<int> first_failed = static_cast<int>(attachments.size());
  std::atomic<int> done = 0;
  std::exception_ptr failure;
  share_out(first_failed, [&](int index) {
    // What `report` throws comes before every picture's error, and so stops them all.
    int place = index;
    const auto check = [&] {
      if (index > first_failed) throw Needless();
      if (std::this_thread::get_id() != caller) return;
      place = -1;
      report(done);
      place = index;
    };
    try {
      check();
      if (attachments[index]->decode_early(check)) ++done;
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (place > first_failed) return;
      first_failed = place;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

Excerpt excerpt_of(std::int64_t ticks, double rate, const std::string& name, const ClipOptions& options) {
  constexpr double kRounding = 1e-6;
  const auto length = static_cast<double>(ticks);
  const double first = std::floor(options.start * rate + kRounding);
  if (first >= length) refuse("`start` is {}, but {} ends at {:.1f} s; lower it", options.start, name, length / rate);
  const double end = std::clamp(std::ceil(options.end.value_or(INFINITY) * rate - kRounding), first + 1, length);
  return {static_cast<std::int64_t>(first), static_cast<std::int64_t>(end - first), rate};
}

std::string describe_sampling(const VideoLayout& layout, const std::string& name) {
  const Excerpt& excerpt = layout.excerpt;
  const double start = static_cast<double>(excerpt.first) / excerpt.rate;
  const std::size_t frames = layout.ticks.size();
  return fmt::format(
      "{} is seen from {:.1f} to {:.1f} s as {} frame{} of {}x{} ({:.3g} a second, {} tokens){}", name, start,
      start + excerpt.seconds(), frames, frames == 1 ? "" : "s", layout.size.width, layout.size.height,
      static_cast<double>(frames) / excerpt.seconds(), layout.tokens(),
      layout.over_budget ? "; for more detail, raise `max_video_tokens` or take a part with `start` and `end`" : "");
}

void refuse_kind(MediaKind kind, const std::string& what, const Processor& processor) {
  if (processor.obstacles.contains(kind))
    refuse("this model cannot take {}, as {}", what, processor.obstacles.at(kind));
  const std::string_view other = processor.suggestions.at(kind).model;
  if (kind == MediaKind::kAudio) refuse("this model cannot hear, so it cannot take {}; use {}", what, other);
  if (processor.audio && !processor.images)
    refuse("this model only hears, so it cannot take {}; use a vision model such as {}", what, other);
  if (processor.images) refuse("this model takes no video, so it cannot take {}; use one such as {}", what, other);
  refuse("this model reads only text, so it cannot take {}; use a vision model such as {}", what, other);
}

}  // namespace foveal
