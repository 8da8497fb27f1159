#pragma once

#include <optional>
#include <string_view>

#include "media/format.h"
#include "media/image.h"

// What the decoders do not tell of a file, or tell only after decoding it.

namespace foveal {

/// Empty if the header is cut off.
std::optional<Size> bmp_size(std::string_view bytes);

/// Without bit masks, the fourth byte of a pixel is padding, though ImageMagick takes it for opacity.
bool bmp_is_opaque(std::string_view bytes);

/// Whether the file is shorter than it says, in a way that its decoder lets pass.
bool ends_early(Format format, std::string_view bytes);

/// Whether a JPEG 2000 file stops before it has given all its tiles. OpenJPEG leaves the missing ones black.
bool codestream_lacks_tiles(std::string_view bytes, std::size_t tiles);

/// The chunk of text that holds XMP, or nothing. libvips misses one that follows the pixels.
std::string_view png_xmp(std::string_view bytes);

/// Whether the container rotates or mirrors the picture, which libheif does as it decodes.
bool heif_is_turned(std::string_view bytes);

/// Whether the file is an animated PNG or AVIF, which libvips reads as a still.
bool hides_animation(Format format, std::string_view bytes);

}  // namespace foveal
