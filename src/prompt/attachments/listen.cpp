#include "prompt/attachments/listen.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "media/recording/samples.h"

namespace foveal {
namespace {

[[noreturn]] void refuse_long_sound(const Recording& recording, double room_seconds, const Attaching& to) {
  const bool has_frames = recording.video && to.request.clips.video;
  refuse(
      "{} has more sound than the {:.0f} s for which a context of {} tokens has room; take a part with `start` and "
      "`end`{}, or use `foveal transcribe`, which takes any length",
      recording.name(), std::floor(room_seconds), to.context, has_frames ? ", leave it out with `audio=false`" : "");
}

}  // namespace

std::optional<Sound> listen(const Recording& recording, const SoundTrack& track, double origin, const Attaching& to) {
  const AudioProcessor& processor = *to.processor.audio;
  const ClipOptions& options = to.request.clips;
  const double start = options.start - track.delay_after(origin);
  const double wanted = options.end.value_or(INFINITY) - options.start;
  const double room = std::max(0.0, static_cast<double>(to.context - to.sound_tokens) / processor.tokens_per_second());
  if (track.seconds && std::min(wanted, *track.seconds - start) > room + 1) refuse_long_sound(recording, room, to);

  const int rate = processor.front_end.shape().rate;
  const std::vector<float> samples = read_samples(recording, track, rate, start, std::min(wanted, room + 1), to.report);
  const double seconds = static_cast<double>(samples.size()) / rate;
  if (seconds > room) refuse_long_sound(recording, room, to);
  if (samples.size() < processor.front_end.fewest_samples()) return {};

  if (track.alternatives > 0) {
    to.report.notices.push_back(
        fmt::format("{} has {} sound tracks; only the main one is heard", recording.name(), track.alternatives + 1));
  }
  if (seconds > 60 * processor.vouched_minutes) {
    to.report.notices.push_back(fmt::format(
        "{} has {:.1f} minutes of sound, and the model's makers vouch for {}; if the answer is poor, take parts with "
        "`start` and `end`",
        recording.name(), seconds / 60, processor.vouched_minutes));
  }
  return Sound(processor, samples);
}

}  // namespace foveal
