#pragma once

#include <string>
#include <vector>

#include "foveal/request.h"
#include "media/image.h"

// PDFs are read by poppler's programs, as other processes, so that no crash of theirs is ours.

namespace foveal {

int count_pdf_pages(const Media& file);

/// Of the file's `page`, upright, at 200 dots an inch.
Size measure_pdf_page(const Media& file);

Image render_pdf_page(const Media& file, Size size, std::vector<std::string>& notices);

}  // namespace foveal
