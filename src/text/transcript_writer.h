#pragma once

#include <string>
#include <string_view>

#include "foveal/transcribe.h"

namespace foveal {

constexpr const char* name_of(TranscriptFormat format) {
  if (format == TranscriptFormat::kSrt) return "srt";
  return format == TranscriptFormat::kVtt ? "vtt" : "text";
}

/// Such as "1:02:03", for a message.
std::string clock_time(double seconds);

/// Writes a transcript a segment at a time.
class TranscriptWriter {
 public:
  explicit TranscriptWriter(TranscriptFormat format = TranscriptFormat::kText) : format_(format) {}

  std::string opening() const;
  /// In plain text, a space comes between two segments, unless their script has none between words.
  std::string add(const Segment& segment);
  std::string closing() const;

  static std::string whole(const std::vector<Segment>& segments, TranscriptFormat format);

 private:
  TranscriptFormat format_;
  int cues_ = 0;
  bool needs_space_ = false;
};

}  // namespace foveal
