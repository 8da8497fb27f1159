#pragma once

#include <optional>

#include "foveal/ocr.h"
#include "media/pdf/pdf.h"
#include "ocr/words.h"
#include "text/markdown/page.h"

namespace foveal {

/// An answer about one page, held against the PDF's own text.
struct CheckedPage {
  OcrPage page;
  WordCounts words;
};

/// The text that a PDF's page has. Nothing for any other file.
TextLayer text_layer_of(const Media& page);

/// Makes the Markdown, and flags a page that disagrees with the layer, loops or is cut off.
CheckedPage check_page(Result result, PageParser parse, const TextLayer& layer);

/// The better of two tries at one page.
OcrPage better_of(CheckedPage first, CheckedPage second);

/// How well any answer's words agree with the layer. Empty if there is none that can be used.
std::optional<double> match_text_layer(const WordCounts& answer, const TextLayer& layer,
                                       const std::vector<Region>& pictures = {});

}  // namespace foveal
