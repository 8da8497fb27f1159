#include "text/transcript_writer.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "text/utf8.h"

namespace foveal {
namespace {

/// Han characters, kana, and their punctuation.
bool is_unspaced(char32_t code) {
  return (code >= 0x3000 && code <= 0x30FF) || (code >= 0x3400 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0xFF00 && code <= 0xFF9F) ||
         (code >= 0x20000 && code <= 0x3FFFF);
}

char32_t last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && is_continuation_byte(text[start])) --start;
  return first_character(text.substr(start)).code;
}

std::string cue_time(double seconds, char separator) {
  const std::int64_t ms = std::llround(1000 * seconds);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, separator,
                     ms % 1000);
}

/// On one line, since a blank one would end the cue. SRT has no escapes, so an invisible word joiner keeps players from
/// seeing a tag, an override or a cue's arrow.
std::string cue_text(std::string_view text, TranscriptFormat format) {
  constexpr std::string_view kWordJoiner = "\u2060";
  const bool is_vtt = format == TranscriptFormat::kVtt;
  std::string cue;
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) <= ' ') {
      if (!cue.empty() && cue.back() != ' ') cue += ' ';
    } else if (is_vtt && (byte == '&' || byte == '<' || byte == '>')) {
      cue += byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : "&gt;";
    } else {
      if (byte == '>' && cue.ends_with("--")) cue += kWordJoiner;
      cue += byte;
      if (!is_vtt && (byte == '<' || byte == '{' || byte == '\\')) cue += kWordJoiner;
    }
  }
  return cue;
}

}  // namespace

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string TranscriptWriter::opening() const { return format_ == TranscriptFormat::kVtt ? "WEBVTT\n\n" : ""; }

std::string TranscriptWriter::add(const Segment& segment) {
  const std::string& text = segment.text;
  if (text.empty()) return "";
  if (format_ == TranscriptFormat::kText) {
    const bool follows_word = std::exchange(needs_space_, !is_unspaced(last_character(text)));
    return follows_word && !is_unspaced(first_character(text).code) ? " " + text : text;
  }
  const std::string line = cue_text(text, format_);
  if (line.empty()) return "";
  const bool is_srt = format_ == TranscriptFormat::kSrt;
  const char separator = is_srt ? ',' : '.';
  return fmt::format("{}{} --> {}\n{}\n\n", is_srt ? fmt::format("{}\n", ++cues_) : "",
                     cue_time(segment.start, separator), cue_time(segment.end, separator), line);
}

std::string TranscriptWriter::closing() const { return format_ == TranscriptFormat::kText ? "\n" : ""; }

std::string TranscriptWriter::whole(const std::vector<Segment>& segments, TranscriptFormat format) {
  TranscriptWriter writer(format);
  std::string text = writer.opening();
  for (const Segment& segment : segments) text += writer.add(segment);
  return text + writer.closing();
}

}  // namespace foveal
