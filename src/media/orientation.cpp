#include "media/orientation.h"

#include <tiff.h>

#include "media/headers.h"
#include "media/tiff/directories.h"

namespace foveal {
namespace {

bool exif_has_orientation(std::string_view exif) {
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  while (exif.starts_with(kPrefix)) exif.remove_prefix(kPrefix.size());
  const TiffDirectories chain(exif);
  return chain.find(chain.follow(chain.first_link()), TIFFTAG_ORIENTATION).has_value();
}

}  // namespace

/// Pillow searches for this text too, so an XML parser would disagree with it.
int xmp_orientation(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (std::size_t at = xmp.find(kName); at != std::string_view::npos; at = xmp.find(kName)) {
    xmp.remove_prefix(at + kName.size());
    const std::size_t lead = xmp.starts_with("=\"") ? 2 : xmp.starts_with('>') ? 1 : 0;
    const int digit = lead > 0 && lead < xmp.size() ? xmp[lead] - '0' : -1;
    if (digit >= 0 && digit <= 9) return digit >= 1 && digit <= 8 ? digit : 1;
  }
  return 1;
}

int choose_orientation(Format format, std::string_view bytes, const OrientationSources& sources) {
  if (sources.from_exif != 1 || exif_has_orientation(sources.exif)) return sources.from_exif;
  switch (format) {
    case Format::kJpeg:
    case Format::kWebp:
      return xmp_orientation(sources.xmp);
    case Format::kPng:
      return xmp_orientation(sources.xmp.empty() ? png_xmp(bytes) : sources.xmp);
    case Format::kAvif:
      return sources.xmp.empty() || heif_is_turned(bytes) ? 1 : xmp_orientation(sources.xmp);
    default:
      return 1;
  }
}

}  // namespace foveal
