#include "media/recording/timeline.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace foveal {
namespace {

/// Two days at 60 frames a second.
constexpr std::size_t kMostFrames = 10'000'000;
constexpr double kFastestRate = 1000;
constexpr double kRateOfUnknown = 24;  // As in the reference.

/// Takes the next field of a line of CSV.
double take_seconds(std::string_view& line) {
  double value = NAN;
  std::from_chars(line.data(), line.data() + line.size(), value);
  line.remove_prefix(line.find(',') + 1);
  return value;
}

bool lacks_times(const std::vector<Timeline::Frame>& frames) {
  return std::ranges::any_of(frames, [](const Timeline::Frame& frame) { return std::isnan(frame.time); });
}

/// Makes one clock of those of files that were joined end to end.
class JoinedClock {
 public:
  /// What to add to the times of the next packet.
  double offset_at(double decoded, double seconds) {
    constexpr double kLongestStepBack = 1;
    if (decoded < end_ - kLongestStepBack && decoded < last_) offset_ += end_ - decoded;
    last_ = decoded;
    end_ = decoded + (seconds > 0 ? seconds : 0);
    return offset_;
  }

  bool has_restarted() const { return offset_ != 0; }

 private:
  double offset_ = 0;
  double last_ = NAN;
  double end_ = NAN;
};

}  // namespace

Timeline Timeline::read(const Recording& recording, const VideoTrack& track) {
  const auto probe =
      recording.input.probe({"-select_streams", std::to_string(track.index), "-show_entries",
                             "packet=pts_time,dts_time,duration_time,flags", "-of", "csv=print_section=0"});
  std::vector<Frame> frames;
  std::vector<double> decoding_times;
  JoinedClock clock;
  for (std::string line; probe->read_line(line);) {
    if (std::ranges::count(line, ',') < 3) continue;
    std::string_view fields = line;
    const double time = take_seconds(fields);
    const double decoded = take_seconds(fields);
    const double seconds = take_seconds(fields);
    // A file that was trimmed keeps packets that are decoded and then discarded.
    if (fields.substr(0, 2).ends_with('D')) continue;
    const double offset = clock.offset_at(decoded, seconds);
    frames.push_back({time + offset, seconds, fields.starts_with('K')});
    decoding_times.push_back(decoded + offset);
    if (frames.size() > kMostFrames) {
      refuse("{} has more than the limit of {} frames; cut it into parts", recording.name(), kMostFrames);
    }
  }
  recording.input.finish(*probe);
  if (frames.empty()) refuse("{} has no frames; record or export it again", recording.name());
  if (track.size.area() == 0) recording.input.refuse_damaged("its frames have no size");
  // AVI and MPEG may say only when a frame is decoded, which gives the same pace.
  const bool has_gaps = lacks_times(frames);
  for (std::size_t i = 0; has_gaps && i < frames.size(); ++i) frames[i].time = decoding_times[i];
  Timeline timeline(std::move(frames), track.declared_rates);
  if (has_gaps || clock.has_restarted()) timeline.has_times_ = false;
  return timeline;
}

Timeline::Timeline(std::vector<Frame> frames, const std::vector<double>& declared_rates)
    : frames_(std::move(frames)), has_times_(!lacks_times(frames_)), ticks_(std::ssize(frames_)) {
  if (!has_times_) {
    rate_ = declared_rates.empty() ? kRateOfUnknown : declared_rates.front();
    return;
  }
  std::ranges::sort(frames_, {}, &Frame::time);
  const auto steady = std::ranges::find_if(declared_rates, [&](double rate) { return is_steady_at(rate); });
  steady_ = steady != declared_rates.end();
  rate_ = steady_ ? *steady : usual_rate();
  if (steady_) return;
  const Frame& last = frames_.back();
  const double last_ticks = last.seconds * rate_ > 1 ? last.seconds * rate_ : 1;
  ticks_ = std::llround(std::min((last.time - frames_.front().time) * rate_ + last_ticks, 1e15));
}

bool Timeline::is_steady_at(double rate) const {
  for (std::size_t i = 0; i < frames_.size(); ++i) {
    if (std::abs((frames_[i].time - frames_.front().time) * rate - static_cast<double>(i)) >= 0.5) return false;
  }
  return true;
}

double Timeline::usual_rate() const {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < frames_.size(); ++i) gaps.push_back(frames_[i].time - frames_[i - 1].time);
  if (gaps.empty()) return kRateOfUnknown;
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, middle);
  return 1 / std::max(*middle, 1 / kFastestRate);
}

int Timeline::frame_at(std::int64_t tick) const {
  if (steady_) return static_cast<int>(tick);
  // Containers round their times, so a frame that starts in the tick's first half counts as on the screen.
  const double time = frames_.front().time + (static_cast<double>(tick) + 0.5) / rate_;
  return static_cast<int>(std::ranges::upper_bound(frames_, time, {}, &Frame::time) - frames_.begin()) - 1;
}

}  // namespace foveal
