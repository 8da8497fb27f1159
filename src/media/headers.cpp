#include "media/headers.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <set>

#include "media/fields.h"

namespace foveal {
namespace {

/// libheif and ffmpeg decode whatever part of the last box is there.
bool boxes_end_early(std::string_view bytes) {
  const Fields fields{bytes, true};
  for (std::uint64_t offset = 0; bytes.size() - offset >= 8;) {
    const std::uint64_t length = fields.at(offset, 4) == 1 ? fields.at(offset + 8, 8) : fields.at(offset, 4);
    const std::string_view type = bytes.substr(offset + 4, 4);
    if (length > bytes.size() - offset) return type == "mdat" || type == "moov";
    if (length == 0) break;
    offset += length;
  }
  return false;
}

/// WAV, AVI and AIFF give their length, unless they were written to a pipe. Some writers count the header too.
bool chunk_ends_early(std::string_view bytes) {
  constexpr std::uint64_t kUnknownLengths = 0x7F000000;
  constexpr std::uint64_t kSlack = 64;
  const std::uint64_t length = Fields{bytes, bytes.starts_with("FORM")}.at(4, 4);
  return length < kUnknownLengths && length > bytes.size() + kSlack;
}

/// The length that an RF64, AU, CAF or ASF file gives itself, or 0.
std::uint64_t stated_length(std::string_view bytes) {
  const Fields little{bytes};
  const Fields big{bytes, true};
  if (bytes.starts_with("RF64")) return little.at(20, 8);
  if (bytes.starts_with(".snd")) return big.at(8, 4) == UINT32_MAX ? 0 : big.at(4, 4) + big.at(8, 4);
  if (bytes.starts_with("caff")) {
    std::uint64_t chunk = 8;
    while (chunk + 12 <= bytes.size() && big.at(chunk + 4, 8) < INT64_MAX) chunk += 12 + big.at(chunk + 4, 8);
    return chunk;
  }
  if (!bytes.starts_with("\x30\x26\xB2\x75")) return 0;
  const std::size_t properties = bytes.substr(0, little.at(16, 8)).find("\xA1\xDC\xAB\x8C\x47\xA9\xCF\x11");
  const bool is_broadcast = (little.at(properties + 88, 4) & 1) != 0;
  return properties == std::string_view::npos || is_broadcast ? 0 : little.at(properties + 40, 8);
}

}  // namespace

std::optional<Size> bmp_size(std::string_view bytes) {
  const Fields fields{bytes};
  const int length = fields.at(14, 4) == 12 ? 2 : 4;  // OS/2's header has 16-bit sides.
  const auto side = [&](int offset) {
    const std::int64_t value = static_cast<std::int32_t>(fields.at(offset, length));  // Negative is top row first.
    return static_cast<int>(std::min<std::int64_t>(std::abs(value), INT32_MAX));
  };
  const Size size{side(18), side(18 + length)};
  return size.area() > 0 ? std::optional(size) : std::nullopt;
}

bool bmp_is_opaque(std::string_view bytes) { return Fields{bytes}.at(30, 4) == 0; }

bool ends_early(Format format, std::string_view bytes) {
  if (format == Format::kHeic || format == Format::kAvif) return boxes_end_early(bytes);
  if (format != Format::kRecording) return false;
  if (bytes.starts_with("RIFF") || bytes.starts_with("FORM")) return chunk_ends_early(bytes);
  return bytes.starts_with('\0') ? boxes_end_early(bytes) : stated_length(bytes) > bytes.size();
}

bool codestream_lacks_tiles(std::string_view bytes, std::size_t tiles) {
  constexpr std::uint64_t kStartOfTile = 0xFF90;
  constexpr std::uint64_t kEndOfCodestream = 0xFFD9;
  const Fields fields{bytes, true};
  const std::size_t start = bytes.find("\xFF\x4F\xFF\x51", bytes.starts_with('\xFF') ? 0 : bytes.find("jp2c"));
  if (start == std::string_view::npos) return true;
  std::uint64_t marker = start + 2;
  while (marker < bytes.size() && fields.at(marker, 2) != kStartOfTile) marker += 2 + fields.at(marker + 2, 2);
  std::set<std::uint64_t> found;
  while (fields.at(marker, 2) == kStartOfTile) {
    found.insert(fields.at(marker + 4, 2));
    const std::uint64_t length = fields.at(marker + 6, 4);  // The last part may leave it at 0.
    marker = length > 0 ? marker + length : bytes.find("\xFF\xD9", marker + 12);
  }
  return found.size() < tiles || fields.at(marker, 2) != kEndOfCodestream;
}

std::string_view png_xmp(std::string_view bytes) {
  constexpr std::string_view kKeyword("XML:com.adobe.xmp\0", 18);
  const Fields fields{bytes, true};
  for (std::uint64_t chunk = 8; chunk + 12 <= bytes.size(); chunk += 12 + fields.at(chunk, 4)) {
    const std::string_view data = bytes.substr(chunk + 8, fields.at(chunk, 4));
    const std::string_view type = bytes.substr(chunk + 4, 4);
    if ((type == "iTXt" || type == "tEXt") && data.starts_with(kKeyword)) return data;
  }
  return {};
}

bool heif_is_turned(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::size_t rotation = bytes.find("\0\0\0\x09irot"sv);
  if (rotation != std::string_view::npos && Fields{bytes}.at(rotation + 8, 1) % 4 != 0) return true;
  return bytes.find("\0\0\0\x09imir"sv) != std::string_view::npos;
}

bool hides_animation(Format format, std::string_view bytes) {
  if (format == Format::kAvif) return bytes.substr(8, 4) == "avis";
  if (format != Format::kPng) return false;
  const Fields fields{bytes, true};
  for (std::uint64_t chunk = 8; chunk + 12 <= bytes.size(); chunk += 12 + fields.at(chunk, 4)) {
    if (bytes.substr(chunk + 4, 4) == "acTL") return fields.at(chunk + 8, 4) > 1;
  }
  return false;
}

}  // namespace foveal
