#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "foveal/engine.h"

namespace foveal {

/// One piece of a recording, as a model has heard it.
struct Segment {
  double start = 0;  ///< In seconds. Each segment starts where the one before it ends.
  double end = 0;
  std::string text;      ///< Empty where nobody speaks.
  std::string language;  ///< Such as "English". Empty if neither the caller nor the model has named one.
  std::string flag;      ///< Why the text should not be trusted. Empty if nothing is known against it.
  /// The answer that the text is from, or one for each half if the piece got a second try.
  std::vector<Result> results;
};

struct Transcription {
  std::string text;
  std::string language;  ///< That of the most seconds.
  std::vector<Segment> segments;
  std::vector<std::string> notices;
};

enum class TranscriptFormat { kText, kSrt, kVtt };

/// The longest piece that suits a format: 30 seconds for text, and 8 for subtitles.
constexpr double usual_piece_seconds(TranscriptFormat format) { return format == TranscriptFormat::kText ? 30 : 8; }

struct TranscribeOptions {
  std::string language;  ///< An English name or an ISO 639 code. With none, the model finds it for each piece.
  std::string prompt;    ///< Names and terms that may come up, or other background.
  double piece_seconds = usual_piece_seconds(TranscriptFormat::kText);  ///< From 2 to 1200. No piece is longer.
  /// Its `clips` say where to start and end, and its `sampling` holds for each piece. Decoding is greedy unless it says
  /// otherwise. It must have no messages.
  Request request = {.sampling = {.stop_loops = true}};
  int parallel = 16;  ///< How many pieces are heard at a time.
};

/// Transcribes a sound file or a video's sound, of any length. It is cut at its quiet places.
/// `on_progress` is told several times a second what share is done, and `on_segment` gets each segment in order. Both
/// are called on this thread, and what they throw ends the call.
Transcription transcribe(Engine& engine, const Media& recording, const TranscribeOptions& options = {},
                         const std::function<void(double)>& on_progress = {},
                         const std::function<void(const Segment&)>& on_segment = {});

/// The content of a file of that format. Subtitles have a cue for each segment that has text.
std::string format_transcript(const std::vector<Segment>& segments, TranscriptFormat format);

}  // namespace foveal
