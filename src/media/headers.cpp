#include "media/headers.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace foveal {
namespace {

/// Reads unsigned numbers. One that runs past the end reads as 0.
struct Fields {
  std::string_view bytes;
  bool big_endian = false;

  std::uint64_t at(std::uint64_t offset, int length) const {
    if (offset > bytes.size() || bytes.size() - offset < static_cast<std::size_t>(length)) return 0;
    std::uint64_t value = 0;
    for (int i = 0; i < length; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? i : length - 1 - i)]);
    }
    return value;
  }
};

/// libtiff takes a link to a page beyond the end of the file for the end of the pages.
bool tiff_ends_early(std::string_view bytes) {
  const Fields fields{bytes, bytes[0] == 'M'};
  const bool big_tiff = fields.at(2, 2) == '+';
  const int link = big_tiff ? 8 : 4;
  const int count = big_tiff ? 8 : 2;
  const int entry = big_tiff ? 20 : 12;
  const auto link_after = [&](std::uint64_t page) { return page + count + fields.at(page, count) * entry; };
  std::uint64_t place = link_after(fields.at(link, link));
  // A file has no room for more pages than this, unless its links go round.
  for (std::size_t pages = 0; pages < bytes.size() / entry && fields.at(place, link) != 0; ++pages) {
    place = link_after(fields.at(place, link));
    if (place + link > bytes.size()) return true;
  }
  return false;
}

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
  if (format == Format::kTiff) return tiff_ends_early(bytes);
  if (format == Format::kHeic || format == Format::kAvif) return boxes_end_early(bytes);
  if (format != Format::kRecording) return false;
  if (bytes.starts_with("RIFF") || bytes.starts_with("FORM")) return chunk_ends_early(bytes);
  return bytes.starts_with('\0') ? boxes_end_early(bytes) : stated_length(bytes) > bytes.size();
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
