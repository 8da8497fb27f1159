#pragma once

#include <string_view>

namespace foveal {

/// A recording is video, sound or both, which only its tracks can tell.
enum class Format {
  kJpeg,
  kPng,
  kWebp,
  kHeic,
  kAvif,
  kTiff,
  kGif,
  kBmp,
  kJpeg2000,
  kPdf,
  kRecording,
  kPlaylist,
  kSvg,
  kUnknown
};

inline constexpr std::size_t kSignatureBytes = 1024;

/// Goes by the first `kSignatureBytes` alone.
Format detect_format(std::string_view bytes);

}  // namespace foveal
