#pragma once

#include <memory>
#include <string>
#include <vector>

#include "foveal/request.h"
#include "media/image.h"
#include "media/pdf/text_layer.h"

namespace foveal {

/// How a page becomes a picture. A small model's answer depends on it.
struct PageDrawing {
  double dots_per_inch = 200;
  double oversampling = 1;  ///< It is drawn this many times larger, and then shrunk.
};

/// A reader for some `Media` to share.
std::shared_ptr<PdfReader> make_pdf_reader(const std::string& password);

int count_pdf_pages(const Media& file);

// These are about the file's `page`, upright.

Size measure_pdf_page(const Media& file, PageDrawing drawing = {});
/// A page of more than `most_pixels` is drawn with just so many.
Image draw_pdf_page(const Media& file, std::vector<std::string>& notices, PageDrawing drawing = {},
                    std::int64_t most_pixels = 100'000'000);

TextLayer read_text_layer(const Media& file);

}  // namespace foveal
