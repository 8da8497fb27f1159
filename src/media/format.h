#pragma once

#include <string_view>

namespace foveal {

enum class Format { kJpeg, kPng, kWebp, kHeic, kAvif, kTiff, kGif, kBmp, kPdf, kVideo, kSound, kSvg, kUnknown };

/// Goes by the first bytes alone.
Format detect_format(std::string_view bytes);

}  // namespace foveal
