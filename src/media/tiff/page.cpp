#include "media/tiff/page.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <vector>

#include "media/decode.h"
#include "media/orientation.h"
#include "media/refusals.h"
#include "media/tiff/directories.h"

namespace foveal {
namespace {

/// Keeps the first message, which is the cause. Returning 1 keeps it from libvips's handler.
int keep_tiff_error(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  auto& message = *static_cast<std::string*>(kept);
  if (message.empty()) message = text.data();
  std::ranges::replace(message, '\n', ' ');
  return 1;
}

/// libjpeg only warns of bad data. libtiff's own warnings are about tags.
int keep_jpeg_warning(TIFF* tiff, void* kept, const char* module, const char* format, va_list arguments) {
  const std::string_view source = module == nullptr ? "" : module;
  return source == "LibJpeg" || source == "JPEGLib" ? keep_tiff_error(tiff, kept, module, format, arguments) : 1;
}

TiffPageStream& stream_of(thandle_t handle) { return *static_cast<TiffPageStream*>(handle); }

/// Without a mapping, the RGBA reader of libtiff 4.5 rejects small uncompressed tiles.
int map_tiff(thandle_t stream, void** start, toff_t* size) {
  *start = const_cast<char*>(stream_of(stream).data());
  *size = stream_of(stream).size();
  return 1;
}

int as_side(std::uint32_t length) { return static_cast<int>(std::min<std::uint32_t>(length, INT32_MAX)); }

}  // namespace

TiffPage::TiffPage(const Media& file) : file_(file), stream_(file) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_tiff_error, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_jpeg_warning, &jpeg_warning_);
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", "r", &stream_,
      [](thandle_t stream, void* out, tmsize_t length) -> tmsize_t { return stream_of(stream).read(out, length); },
      [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; },
      [](thandle_t stream, toff_t offset, int whence) -> toff_t { return stream_of(stream).seek(offset, whence); },
      [](thandle_t) { return 0; }, [](thandle_t stream) -> toff_t { return stream_of(stream).size(); }, map_tiff,
      nullptr, options.get()));
  if (!tiff_) refuse_for_error();
  error_.clear();  // It was about a tag that the page can do without.
}

template <typename T>
T TiffPage::field(std::uint32_t tag) const {
  T value{};
  TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
  return value;
}

Size TiffPage::size() const {
  return {as_side(field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)), as_side(field<std::uint32_t>(TIFFTAG_IMAGELENGTH))};
}

int TiffPage::orientation() const {
  if (std::uint16_t tagged = 0; TIFFGetField(tiff_.get(), TIFFTAG_ORIENTATION, &tagged) != 0) return tagged;
  std::uint32_t length = 0;
  const char* xmp = nullptr;
  return TIFFGetField(tiff_.get(), TIFFTAG_XMLPACKET, &length, &xmp) != 0 ? xmp_orientation({xmp, length}) : 1;
}

int TiffPage::bits_per_sample() const { return field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE); }

bool TiffPage::has_oblong_pixels() const {
  const auto [least, most] = std::minmax({field<float>(TIFFTAG_XRESOLUTION), field<float>(TIFFTAG_YRESOLUTION)});
  return least > 0 && most > 1.5 * least;
}

bool TiffPage::has_spare_sample() const {
  // libtiff makes up this tag where it is missing, and Pillow takes the sample for alpha then.
  if (!TiffDirectories(*file_.bytes).find(stream_.directory(), TIFFTAG_EXTRASAMPLES)) return false;
  return first_extra_sample() == EXTRASAMPLE_UNSPECIFIED;
}

std::optional<int> TiffPage::first_extra_sample() const {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 ? std::optional<int>(kinds[0]) : std::nullopt;
}

bool TiffPage::suits_libvips() const {
  const auto compression = field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (compression == COMPRESSION_OJPEG) return false;
  if (TIFFIsCODECConfigured(compression) == 0) return true;  // libvips has codecs of its own.
  const bool has_planes = field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  if (field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    return compression == COMPRESSION_JPEG && !has_planes;
  }
  return !has_planes || (TIFFIsTiled(tiff_.get()) == 0 && !layout_of_planes());
}

Image TiffPage::decode(const DecodeReport& report) {
  check_blocks();
  Image image(size());
  const std::optional<PixelLayout> layout = layout_of_planes();
  layout ? read_planes(*layout, image, report) : read_rgba(image, report);
  if (!error_.empty()) refuse_for_error();
  if (jpeg_warning_.find("remature end") != std::string::npos) refuse_damaged_image(file_, "TIFF", jpeg_warning_);
  if (!jpeg_warning_.empty()) {
    report.notices.push_back(
        fmt::format("{} has a flaw ({}), so parts of it may look wrong", file_.name, jpeg_warning_));
  }
  return image;
}

/// Of a tile or a strip.
Size TiffPage::block_size() const {
  if (TIFFIsTiled(tiff_.get()) != 0) {
    return {as_side(field<std::uint32_t>(TIFFTAG_TILEWIDTH)), as_side(field<std::uint32_t>(TIFFTAG_TILELENGTH))};
  }
  return {size().width, std::min(size().height, as_side(field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP)))};
}

/// The decoder of old-style JPEG fills in whatever is missing.
void TiffPage::check_blocks() const {
  if (size().area() == 0 || block_size().area() == 0) refuse_damaged_image(file_, "TIFF", "it has no pixels");
  if (field<std::uint32_t>(TIFFTAG_TILEDEPTH) > 1) refuse_unsupported_image(file_, "TIFF", "it is a volume");
  if (block_size().area() > kMaxImagePixels) refuse_damaged_image(file_, "TIFF", "its tiles are too large");
  TIFF* tiff = tiff_.get();
  const std::uint64_t end = stream_.size();
  const std::uint32_t blocks = TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, block);
    if (offset > end || TIFFGetStrileByteCount(tiff, block) > end - offset) {
      refuse_damaged_image(file_, "TIFF", "it ends early");
    }
  }
}

/// Empty unless the page is planes of plain levels. libtiff's RGBA reader would round those its own way.
std::optional<PixelLayout> TiffPage::layout_of_planes() const {
  const int bits = bits_per_sample();
  if (field<std::uint16_t>(TIFFTAG_PLANARCONFIG) != PLANARCONFIG_SEPARATE ||
      field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || (bits != 8 && bits != 16)) {
    return std::nullopt;
  }
  PixelLayout layout;
  switch (field<std::uint16_t>(TIFFTAG_PHOTOMETRIC)) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
      layout.colours = PixelLayout::kGrey;
      break;
    case PHOTOMETRIC_SEPARATED:
      layout.colours = PixelLayout::kCmyk;
      break;
    case PHOTOMETRIC_RGB:
      break;
    default:
      return std::nullopt;
  }
  const int samples = field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  if (samples < layout.colours) return std::nullopt;
  layout.samples = layout.colours + (samples > layout.colours && !has_spare_sample() ? 1 : 0);
  layout.premultiplied = first_extra_sample() == EXTRASAMPLE_ASSOCALPHA;
  return layout;
}

void TiffPage::read_block(int left, int top, int sample, void* out) {
  TIFF* tiff = tiff_.get();
  const tmsize_t length = TIFFIsTiled(tiff) != 0
                              ? TIFFReadTile(tiff, out, left, top, 0, sample)
                              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, sample), out, -1);
  if (length < 0) refuse_for_error();
}

void TiffPage::read_planes(PixelLayout layout, Image& image, const DecodeReport& report) {
  const auto [width, height] = image.size();
  const Size block = block_size();
  const bool is_deep = bits_per_sample() == 16;
  const bool is_inverted = field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE;
  const auto words = std::make_unique_for_overwrite<std::uint16_t[]>(block.area());
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.get());
  std::vector<std::uint8_t> pixels;
  for (int top = 0; top < height; top += block.height) {
    for (int left = 0; left < width; left += block.width) {
      const Size part{std::min(block.width, width - left), std::min(block.height, height - top)};
      const auto row = [&](std::int64_t y) { return &pixels[y * part.width * layout.samples]; };
      for (int sample = 0; sample < layout.samples; ++sample) {
        read_block(left, top, sample, words.get());
        const int flip = is_inverted && sample == 0 ? 255 : 0;
        pixels.resize(part.area() * layout.samples);
        for (std::int64_t y = 0; y < part.height; ++y) {
          for (int x = 0; x < part.width; ++x) {
            const std::int64_t at = y * block.width + x;
            row(y)[x * layout.samples + sample] = (is_deep ? words[at] >> 8 : bytes[at]) ^ flip;
          }
        }
      }
      for (int y = 0; y < part.height; ++y) {
        convert_row(row(y), layout, part.width, image.row(top + y) + left * Image::kChannels);
      }
    }
    report.progress(static_cast<double>(top) / height);
  }
}

void TiffPage::read_rgba(Image& image, const DecodeReport& report) {
  std::array<char, 1024> cause{};
  TIFFRGBAImage reader{};
  if (TIFFRGBAImageBegin(&reader, tiff_.get(), 1, cause.data()) == 0) {
    refuse_unsupported_image(file_, "TIFF", cause.data());
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> ending(&reader, TIFFRGBAImageEnd);
  reader.req_orientation = reader.orientation;  // libtiff can only flip, so the turning is left for later.
  const auto [width, height] = image.size();
  const int band_rows = std::min(block_size().height, height);
  const auto band = std::make_unique_for_overwrite<std::uint32_t[]>(Size{width, band_rows}.area());
  static_assert(std::endian::native == std::endian::little, "libtiff puts red in the lowest byte");
  for (int top = 0; top < height; top += band_rows) {
    const int rows = std::min(band_rows, height - top);
    reader.row_offset = top;
    if (TIFFRGBAImageGet(&reader, band.get(), width, rows) == 0) refuse_for_error();
    convert_row(reinterpret_cast<const std::uint8_t*>(band.get()), {.samples = 4, .premultiplied = true}, width * rows,
                image.row(top));
    report.progress(static_cast<double>(top) / height);
  }
}

void TiffPage::refuse_for_error() const {
  refuse_damaged_image(file_, "TIFF", error_.empty() ? "its data is invalid" : error_);
}

}  // namespace foveal
