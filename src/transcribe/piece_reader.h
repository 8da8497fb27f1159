#pragma once

#include "engine/await_result.h"
#include "foveal/transcribe.h"
#include "media/recording/pieces.h"
#include "prompt/processor/transcription_format.h"

namespace foveal {

Cutting cutting_of(const TranscribeOptions& options);

/// Joins the segments' texts, and finds their main language. Its notices are theirs, each once.
Transcription transcription_of(std::vector<Segment> segments);

/// Asks a model for the words of one piece, and tries again if it falls into a loop. Safe from several threads.
class PieceReader {
 public:
  /// Refuses a model that cannot hear.
  PieceReader(Engine& engine, const TranscribeOptions& options, const std::atomic<bool>& stopping);

  Segment read(const PieceCutter::Piece& piece) const;

 private:
  Request request_about(const Media& sound) const;
  Result ask(const Media& sound, std::uint64_t seed) const;
  /// Adds the answer's text and language to the segment.
  void take(Result result, Segment& segment) const;

  Engine& engine_;
  const std::atomic<bool>& stopping_;
  const TranscriptionFormat* format_;
  std::string_view language_;
  Request request_;
};

}  // namespace foveal
