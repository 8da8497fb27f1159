#pragma once

#include "media/pdf/pdf.h"
#include "text/markdown/page.h"

namespace foveal {

/// How a model reads documents.
struct PageFormat {
  PageMarkup markup;  ///< It has no `parse` if the model was not trained to transcribe pages.
  PageDrawing drawing;
  PageDrawing redrawing = {.dots_per_inch = 144, .oversampling = 1.5};  ///< For a page that was read badly.
};

}  // namespace foveal
