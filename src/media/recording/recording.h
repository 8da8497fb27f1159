#pragma once

#include <optional>

#include "media/decode_report.h"
#include "media/image.h"
#include "media/recording/ffmpeg.h"

namespace foveal {

struct Track {
  int index = 0;
  std::string codec;
  int alternatives = 0;  ///< Other tracks of its kind, which are not read.
};

struct VideoTrack : Track {
  Size size;  ///< Upright.
  std::vector<double> declared_rates;
};

struct SoundTrack : Track {
  /// How long after that time on the file's clock it starts.
  double delay_after(double origin) const;

  int channels = 0;
  double start = 0;               ///< On the file's clock.
  std::optional<double> seconds;  ///< If the header knows.
};

/// A video or sound file, as far as its header tells. It has at least one of the tracks.
struct Recording {
  explicit Recording(const Media& file);

  const std::string& name() const { return input.name(); }

  FfmpegInput input;
  std::string container;
  double start = 0;  ///< Of its earliest track, on the file's clock. Players count from there.
  std::optional<VideoTrack> video;
  std::optional<SoundTrack> sound;
};

}  // namespace foveal
