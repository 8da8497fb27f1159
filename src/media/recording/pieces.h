#pragma once

#include <span>

#include "media/recording/samples.h"

namespace foveal {

/// A stretch of a recording's sound, at `Media::kSampleRate`.
struct PieceSpan {
  /// The piece of the file of that name, as a Media Fragments URI writes it.
  std::string name_in(std::string_view file) const;

  std::int64_t first = 0;  ///< The number of its first sample in the track.
  std::int64_t count = 0;
  double start = 0;  ///< In seconds, as a player shows them.
  double end = 0;
};

/// Which part of a recording is cut up, and how finely.
struct Cutting {
  static constexpr double kShortestSeconds = 2;
  static constexpr double kLongestSeconds = 1200;

  double piece_seconds = 30;  ///< No piece is longer.
  double start = 0;
  std::optional<double> end;
};

/// The middle of the quietest fifth of a second, and of equally quiet ones the last. That is longer than the silence
/// inside a word. It lies on a hundredth of a second from `least` to `most`.
std::int64_t quietest_place(std::span<const float> samples, std::int64_t least, std::int64_t most);

/// The file's sound track. Refuses a file that has none.
Recording open_sound(const Media& file);

/// Cuts a recording's sound at its quiet places, and holds only one piece at a time. Each sample is in exactly one
/// piece.
class PieceCutter {
 public:
  struct Piece {
    PieceSpan span;
    Media sound;
  };

  /// `on_second` is called for each second that is decoded, and stops the work by throwing.
  PieceCutter(const Media& file, const Cutting& cutting, std::function<void()> on_second);

  /// Empty after the last one. Refuses a recording that has no sound in the part that is taken.
  std::optional<Piece> next();

  /// The share of the whole part that lies before this time, if the header knows the length, and else 0.
  double share_before(double seconds) const;
  bool has_frames() const { return recording_.video.has_value(); }
  /// They are complete after the last piece.
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  double time_of(std::int64_t sample) const;

  Cutting cutting_;
  std::function<void()> on_second_;
  Recording recording_;
  SoundTrack track_;
  double delay_;
  std::int64_t first_;  ///< The number of the first sample that is held.
  SampleReader reader_;
  std::vector<float> held_;
  bool has_ended_ = false;
  bool has_pieces_ = false;
  std::vector<std::string> notices_;
};

}  // namespace foveal
