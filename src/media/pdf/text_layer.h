#pragma once

#include <string>
#include <vector>

#include "media/pdf/protocol.h"

namespace foveal {

/// The text that a PDF's page holds itself.
struct TextLayer {
  std::vector<pdf::Character> characters;
  bool is_on_scan = false;  ///< A picture covers most of the page.
};

/// Whether this is the hyphen of a word that PDFium has joined across two lines.
inline bool is_line_end_hyphen(char32_t code) { return code == 2 || code == 0xFFFE; }

/// Whether this stands for a glyph that its font does not explain.
bool is_meaningless(char32_t code);

/// The text as a model would write it: in one line, with whole words, and with letters in place of ligatures.
std::string running_text(const TextLayer& layer);

}  // namespace foveal
