#include "media/recording/pieces.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "media/format.h"

namespace foveal {
namespace {

constexpr std::int64_t kSecond = Media::kSampleRate;
constexpr std::int64_t kHundredth = kSecond / 100;

std::int64_t samples_in(double seconds) { return std::max<std::int64_t>(0, std::llround(seconds * kSecond)); }

Cutting checked(const Cutting& cutting) {
  const bool is_length =
      cutting.piece_seconds >= Cutting::kShortestSeconds && cutting.piece_seconds <= Cutting::kLongestSeconds;
  if (!is_length) {
    refuse("`piece_seconds` is {}, but must be from {} to {}", cutting.piece_seconds, Cutting::kShortestSeconds,
           Cutting::kLongestSeconds);
  }
  constexpr double kLatest = 1e9;
  const double end = cutting.end.value_or(kLatest);
  const bool is_part = cutting.start >= 0 && cutting.start < end && end <= kLatest;
  if (!is_part) refuse("`start` and `end` must be from 0 to {:.0f} seconds, and in that order", kLatest);
  return cutting;
}

}  // namespace

std::string PieceSpan::name_in(std::string_view file) const {
  return fmt::format("{}#t={:.2f},{:.2f}", file, start, end);
}

std::int64_t quietest_place(std::span<const float> samples, std::int64_t least, std::int64_t most) {
  constexpr std::int64_t kReach = kSecond / 10;
  std::int64_t quietest = most;
  double lowest = INFINITY;
  for (std::int64_t place = most / kHundredth * kHundredth; place >= least; place -= kHundredth) {
    const auto from = samples.begin() + std::max<std::int64_t>(place - kReach, 0);
    const auto to = samples.begin() + std::min(place + kReach, std::ssize(samples));
    const double level = std::accumulate(from, to, 0.0, [](double sum, float x) { return sum + std::abs(x); });
    if (level >= lowest) continue;
    lowest = level;
    quietest = place;
  }
  return quietest;
}

Recording open_sound(const Media& file) {
  if (!file.bytes || detect_format(*file.bytes) != Format::kRecording) {
    refuse("{} is no sound or video that foveal reads; convert it to WAV, FLAC, MP3 or MP4", file.name);
  }
  Recording recording(file);
  if (!recording.sound) refuse("{} has no sound track, so there is nothing to hear", file.name);
  return recording;
}

PieceCutter::PieceCutter(const Media& file, const Cutting& cutting, std::function<void()> on_second)
    : cutting_(checked(cutting)),
      on_second_(std::move(on_second)),
      recording_(open_sound(file)),
      track_(recording_.sound.value_or(SoundTrack())),
      delay_(std::max(0.0, track_.delay_after(recording_.start))),
      first_(samples_in(cutting.start - delay_)),
      reader_(recording_, track_, kSecond, cutting.end ? samples_in(*cutting.end - delay_) : SampleReader::kNoEnd) {
  if (track_.alternatives == 0) return;
  notices_.push_back(
      fmt::format("{} has {} sound tracks; only the main one is heard", file.name, track_.alternatives + 1));
}

double PieceCutter::time_of(std::int64_t sample) const {
  return std::round(1000 * (delay_ + static_cast<double>(sample) / kSecond)) / 1000;
}

double PieceCutter::share_before(double seconds) const {
  const double end = std::min(cutting_.end.value_or(INFINITY), delay_ + track_.seconds.value_or(INFINITY));
  return end > cutting_.start ? std::clamp((seconds - cutting_.start) / (end - cutting_.start), 0.0, 1.0) : 0;
}

std::optional<PieceCutter::Piece> PieceCutter::next() {
  // Looking one second further keeps the last piece from being shorter than that.
  const std::int64_t longest = samples_in(cutting_.piece_seconds);
  if (!has_ended_) {
    reader_.read(first_ + std::ssize(held_), longest + kSecond - std::ssize(held_), held_, on_second_);
    has_ended_ = std::ssize(held_) < longest + kSecond;
    if (has_ended_) reader_.finish(notices_);
  }
  if (held_.empty() && has_pieces_) return {};
  if (held_.empty() && (cutting_.start > 0 || cutting_.end))
    refuse("{} has no sound between `start` and `end`; move them", recording_.name());
  if (held_.empty()) refuse("{} has an empty sound track; record or export it again", recording_.name());

  std::int64_t count = std::ssize(held_);
  if (count > longest) count = quietest_place(held_, std::max(longest / 2, longest - 10 * kSecond), count - kSecond);
  const PieceSpan span{first_, count, time_of(first_), time_of(first_ + count)};
  Piece piece{span,
              {.name = span.name_in(recording_.name()),
               .samples = std::make_shared<const std::vector<float>>(held_.begin(), held_.begin() + count)}};
  held_.erase(held_.begin(), held_.begin() + count);
  first_ += count;
  has_pieces_ = true;
  return piece;
}

}  // namespace foveal
