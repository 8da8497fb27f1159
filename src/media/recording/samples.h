#pragma once

#include "media/recording/recording.h"

namespace foveal {

/// Decodes a track from its start, as the mean of its channels at `rate` samples a second. It holds none of them.
class SampleReader {
 public:
  static constexpr std::int64_t kNoEnd = std::int64_t{1} << 56;

  /// It stops before sample number `end`. The recording must outlive it.
  SampleReader(const Recording& recording, SoundTrack track, int rate, std::int64_t end = kNoEnd);

  /// The number of the next sample.
  std::int64_t position() const { return position_; }

  /// Appends the samples from number `first` on, or fewer than `count` if the track ends. It cannot go back.
  /// `on_second` is called for each second that is decoded.
  void read(std::int64_t first, std::int64_t count, std::vector<float>& samples,
            const std::function<void()>& on_second);

  /// Once all is read. Refuses a track that turned out to be cut off or damaged.
  void finish(std::vector<std::string>& notices);

 private:
  const Recording& recording_;
  SoundTrack track_;
  int rate_;
  std::int64_t end_;
  std::unique_ptr<Process> decoder_;
  std::int64_t position_ = 0;
};

/// So many `seconds` of those samples from `start` on, or fewer if the track ends.
/// `start` counts from the track's first sample, and before that there is silence.
std::vector<float> read_samples(const Recording& recording, const SoundTrack& track, int rate, double start,
                                double seconds, const DecodeReport& report);

}  // namespace foveal
