#pragma once

#include <cstdint>
#include <vector>

#include "media/recording/recording.h"

namespace foveal {

/// A video as ticks at one steady rate. If its frames are steady, each is a tick. If they are not, ticks come at their
/// usual rate, and each shows the frame that is on the screen then.
class Timeline {
 public:
  struct Frame {
    double time = 0;  ///< On the file's clock. NaN if the container keeps none.
    double seconds = 0;
    bool is_key = false;
  };

  /// Goes through the video's packets without decoding them. Refuses a video that has none.
  static Timeline read(const Recording& recording, const VideoTrack& track);

  /// There must be a frame. They may come in any order.
  Timeline(std::vector<Frame> frames, const std::vector<double>& declared_rates);

  double rate() const { return rate_; }
  std::int64_t ticks() const { return ticks_; }
  double seconds() const { return static_cast<double>(ticks_) / rate_; }

  /// Whether the decoder gives the frames these times too. If not, they are found by counting.
  bool has_times() const { return has_times_; }
  /// In the order that they are shown.
  const std::vector<Frame>& frames() const { return frames_; }
  int frame_at(std::int64_t tick) const;

 private:
  bool is_steady_at(double rate) const;
  double usual_rate() const;

  std::vector<Frame> frames_;
  bool has_times_;
  bool steady_ = true;
  double rate_ = 0;
  std::int64_t ticks_;
};

}  // namespace foveal
