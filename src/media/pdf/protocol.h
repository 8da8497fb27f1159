#pragma once

#include <cstdint>

// PDFium runs in another process, so that no crash or endless loop of its own is ours, and because it is not safe from
// several threads. That process has the PDF as its stdin, and talks over the socket that is its stdout. It first reads
// the password up to a zero byte and sends `DocumentFacts`, and then it answers each `Question`.
namespace foveal::pdf {

inline constexpr int kMostCpuSeconds = 60;  ///< For each question.

struct DocumentFacts {
  enum Status : std::int32_t { kOpen, kDamaged, kLocked, kUnknownLock };

  Status status = kOpen;
  std::int32_t pages = 0;
  std::int32_t was_repaired = 0;  ///< Its table of objects was wrong, and was made again from its content.
  std::int32_t is_dynamic_form = 0;
};

/// Each answer starts with the page's `PageFacts`, and has no more if the page cannot be read.
struct Question {
  enum Kind : std::int32_t {
    kFacts,
    kPixels,      ///< RGB, of the given size.
    kCharacters,  ///< Their number as an int32, and then each `Character`.
  };

  Kind kind = kFacts;
  std::int32_t page = 1;
  std::int32_t width = 0;
  std::int32_t height = 0;
};

struct PageFacts {
  double width = 0;  ///< In 72nds of an inch, upright. 0 if the page cannot be read.
  double height = 0;
  double scan_dots_per_inch = 0;    ///< Of a picture that covers most of the page, or 0.
  std::uint32_t without_glyph = 0;  ///< A character that no font can draw, or 0.
};

struct Character {
  char32_t code = 0;  ///< U+FFFD if its font does not say what it means.
  float x = 0;        ///< Of its middle, as a share of the upright page from the top left corner.
  float y = 0;
};

}  // namespace foveal::pdf
