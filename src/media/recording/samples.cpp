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

SampleReader::SampleReader(const Recording& recording, SoundTrack track, int rate, std::int64_t end)
    : recording_(recording), track_(std::move(track)), rate_(rate), end_(end) {
  if (track_.channels > kMostChannels) {
    refuse("{} has {} channels, past the limit of {}; mix them down", recording.name(), track_.channels, kMostChannels);
  }
  // `read` makes the cuts, since ffmpeg's filters count anew wherever the track changes its form.
  decoder_ = recording.input.decode(
      {}, {"-map", fmt::format("0:{}", track_.index), "-af", sound_filters(track_.channels, rate), "-fs",
           std::to_string(end * sizeof(float)), "-f", "f32le", "pipe:1"});
}

void SampleReader::read(std::int64_t first, std::int64_t count, std::vector<float>& samples,
                        const std::function<void()>& on_second) {
  const std::int64_t last = std::min(first + count, end_);
  std::vector<float> second;
  while (position_ < last) {
    const bool is_wanted = position_ >= first;
    second.resize(std::min<std::int64_t>(rate_, (is_wanted ? last : first) - position_));
    second.resize(decoder_->read(second.data(), second.size() * sizeof(float)) / sizeof(float));
    if (second.empty()) return;
    position_ += std::ssize(second);
    if (is_wanted && !std::ranges::all_of(second, [](float sample) { return std::isfinite(sample); })) {
      recording_.input.refuse_damaged("some samples are not numbers");
    }
    if (is_wanted) samples.insert(samples.end(), second.begin(), second.end());
    on_second();
  }
}

void SampleReader::finish(std::vector<std::string>& notices) {
  // ffmpeg writes a little past its limit.
  for (std::vector<float> rest(rate_); decoder_->read(rest.data(), rest.size() * sizeof(float)) > 0;) {
  }
  const std::string flaw = recording_.input.finish(*decoder_, track_.codec).first_error();

  // FLAC alone counts its samples and has no other sign of a cut.
  const double seconds = static_cast<double>(position_) / rate_;
  if (recording_.container == "flac" && position_ < end_ && seconds < track_.seconds.value_or(0) - 0.01) {
    recording_.input.refuse_damaged("it ends early");
  }
  if (flaw.empty()) return;
  notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may sound wrong", recording_.name(), flaw));
}

std::vector<float> read_samples(const Recording& recording, const SoundTrack& track, int rate, double start,
                                double seconds, const DecodeReport& report) {
  const std::int64_t first = std::llround(start * rate);
  const std::int64_t end = first + std::llround(seconds * rate);
  if (end <= std::max<std::int64_t>(first, 0)) return {};
  const double expected = std::min(seconds, track.seconds.value_or(INFINITY) - start);
  std::vector<float> samples(std::max<std::int64_t>(-first, 0));
  SampleReader reader(recording, track, rate, end);
  reader.read(first, end - first, samples,
              [&] { report.progress(std::clamp(static_cast<double>(samples.size()) / rate / expected, 0.0, 1.0)); });
  reader.finish(report.notices);
  return samples;
}

}  // namespace foveal
