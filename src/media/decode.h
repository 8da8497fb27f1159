#pragma once

#include <cstdint>
#include <string>

#include "foveal/request.h"
#include "media/decode_report.h"
#include "media/image.h"

namespace foveal {

inline constexpr std::int64_t kMaxImagePixels = 500'000'000;
inline constexpr int kMaxImageSide = 1'000'000;
/// A picture with more pixels than this takes long enough to report on.
inline constexpr std::int64_t kLargePixels = 16'000'000;

/// Refuses a picture that is past those limits.
void check_picture_size(const std::string& name, Size size);

bool is_pdf(const Media& file);

/// Of a PDF, or of a TIFF that has several. 0 for any other file.
int count_pages(const Media& file);

/// The size that `decode_image` will give, from the header alone. Refuses what is no image or is past the limits.
Size measure_image(const Media& file);

/// The file's `page` or its first picture, upright and on white. Adds a notice for whatever it leaves out.
/// Colour profiles are ignored, as the reference ignores them.
Image decode_image(const Media& file, const DecodeReport& report);

}  // namespace foveal
