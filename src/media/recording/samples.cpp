#include "media/recording/samples.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace foveal {
namespace {

constexpr int kMostChannels = 64;  // ffmpeg's own limit.

/// ffmpeg's own downmix is no mean, and needs to know where the speakers stand. With `async`, a gap in the track's
/// times becomes silence.
std::string sound_filters(int channels, int rate) {
  std::string sum = "c0";
  for (int channel = 1; channel < channels; ++channel) sum += fmt::format("+c{}", channel);
  // A broadcast can go on with more channels than it began with, and those must not be dropped.
  const char* layout = channels == 1 ? ":channel_layouts=mono" : channels == 2 ? ":channel_layouts=stereo" : "";
  return fmt::format("aformat=sample_fmts=flt{},pan=mono|c0<{},aresample={}:async=1", layout, sum, rate);
}

}  // namespace

std::vector<float> read_samples(const Recording& recording, const SoundTrack& track, int rate, double start,
                                double seconds, const DecodeReport& report) {
  if (track.channels > kMostChannels) {
    refuse("{} has {} channels, past the limit of {}; mix them down", recording.name(), track.channels, kMostChannels);
  }
  const std::int64_t first = std::llround(start * rate);
  const std::int64_t end = first + std::llround(seconds * rate);
  if (end <= std::max<std::int64_t>(first, 0)) return {};
  // The cut is made here, since ffmpeg's filters count anew wherever the track changes its form.
  const auto decoder =
      recording.input.decode({}, {"-map", fmt::format("0:{}", track.index), "-af", sound_filters(track.channels, rate),
                                  "-fs", std::to_string(end * sizeof(float)), "-f", "f32le", "pipe:1"});

  const double expected = std::min(seconds, track.seconds.value_or(INFINITY) - start);
  std::vector<float> samples(std::max<std::int64_t>(-first, 0));
  std::vector<float> piece(rate);
  std::int64_t read = 0;
  while (const std::size_t count = decoder->read(piece.data(), piece.size() * sizeof(float)) / sizeof(float)) {
    const auto at = [&](std::int64_t sample) {
      return piece.begin() + std::clamp<std::int64_t>(sample - read, 0, static_cast<std::int64_t>(count));
    };
    samples.insert(samples.end(), at(first), at(end));
    read += static_cast<std::int64_t>(count);
    report.progress(std::clamp(static_cast<double>(samples.size()) / rate / expected, 0.0, 1.0));
  }
  const std::string flaw = recording.input.finish(*decoder, track.codec).first_error();

  // FLAC alone counts its samples and has no other sign of a cut.
  if (recording.container == "flac" && track.seconds && static_cast<double>(samples.size()) / rate < expected - 0.01) {
    recording.input.refuse_damaged("it ends early");
  }
  if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); })) {
    recording.input.refuse_damaged("some samples are not numbers");
  }
  if (!flaw.empty()) {
    report.notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may sound wrong", recording.name(), flaw));
  }
  return samples;
}

}  // namespace foveal
