#include "media/decode.h"

#include <algorithm>
#include <cstring>
#include <vips/vips8>

#include "base/error.h"
#include "media/colours.h"
#include "media/format.h"
#include "media/headers.h"
#include "media/jpeg2000.h"
#include "media/libvips.h"
#include "media/orientation.h"
#include "media/pdf/pdf.h"
#include "media/refusals.h"
#include "media/tiff/directories.h"
#include "media/tiff/page.h"

namespace foveal {
namespace {

using vips::VImage;

/// Naming the loader keeps libvips from choosing one by itself, among them SVG's and ImageMagick's for any content.
struct Codec {
  Format format;
  const char* name;
  const char* loader;
};

constexpr Codec kCodecs[] = {
    {Format::kJpeg, "JPEG", "jpegload_buffer"}, {Format::kPng, "PNG", "pngload_buffer"},
    {Format::kWebp, "WebP", "webpload_buffer"}, {Format::kHeic, "HEIC", "heifload_buffer"},
    {Format::kAvif, "AVIF", "heifload_buffer"}, {Format::kTiff, "TIFF", "tiffload_source"},
    {Format::kGif, "GIF", "gifload_buffer"},    {Format::kBmp, "BMP", "magickload_buffer"},
    {Format::kJpeg2000, "JPEG 2000", nullptr},
};

const Codec& codec_of(const Media& file) {
  if (!file.bytes || file.bytes->empty()) refuse("{} is empty; copy or download it again", file.name);
  const Format format = detect_format(*file.bytes);
  if (const auto* codec = std::ranges::find(kCodecs, format, &Codec::format); codec != std::end(kCodecs)) return *codec;
  switch (format) {
    case Format::kPlaylist:
      refuse("{} is a playlist, which only names other files; give those files instead", file.name);
    case Format::kSvg:
      refuse("{} is an SVG drawing, which is not supported; export it as PNG", file.name);
    default:
      refuse("{} is not an image, PDF, video or sound file that foveal reads; convert it to PNG, JPEG, MP4 or WAV",
             file.name);
  }
}

/// Empties libvips's log of errors, of which the first is the cause.
std::string take_vips_error() {
  const std::unique_ptr<char, decltype(&g_free)> log(vips_error_buffer_copy(), g_free);
  std::string_view line;
  for (std::string_view rest = log.get(); line.empty() && !rest.empty();) {
    line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    // libheif probes past the end of every file, and newer versions of libvips log that.
    if (line.find("bad seek") != std::string_view::npos) line = {};
  }
  if (const std::size_t colon = line.find(": "); colon != std::string_view::npos) line.remove_prefix(colon + 2);
  return line.empty() ? "its data is invalid" : std::string(line);
}

/// An intact file can fail too: libheif may lack a codec, and ImageMagick has limits of its own.
[[noreturn]] void refuse_undecodable(const Media& file, const Codec& codec) {
  const std::string cause = take_vips_error();
  for (const char* words : {"Unsupported", "No decoding plugin", "not been built in", "exceeds limit",
                            "resources exhausted", "is blocked"}) {
    if (cause.find(words) == std::string::npos) continue;
    refuse_unsupported_image(file, codec.name, cause);
  }
  refuse_damaged_image(file, codec.name, cause);
}

vips::VSource source_of_page(const Media& file) {
  auto page = std::make_unique<TiffPageStream>(file);
  const auto read = +[](VipsSourceCustom*, void* out, gint64 length, TiffPageStream* stream) -> gint64 {
    return stream->read(out, length);
  };
  const auto seek = +[](VipsSourceCustom*, gint64 offset, int whence, TiffPageStream* stream) -> gint64 {
    return stream->seek(offset, whence);
  };
  VipsSourceCustom* source = vips_source_custom_new();
  g_signal_connect(source, "read", G_CALLBACK(read), page.get());
  g_signal_connect(source, "seek", G_CALLBACK(seek), page.get());
  g_object_set_data_full(G_OBJECT(source), "page", page.release(),
                         [](void* stream) { delete static_cast<TiffPageStream*>(stream); });
  return vips::VSource(VIPS_SOURCE(source));
}

vips::VOption* input_of(const Media& file, Format format) {
  if (format == Format::kTiff) {
    const vips::VSource source = source_of_page(file);
    return VImage::option()->set("source", source);
  }
  VipsBlob* blob = vips_blob_new(nullptr, file.bytes->data(), file.bytes->size());
  vips::VOption* options = VImage::option()->set("buffer", blob);
  vips_area_unref(VIPS_AREA(blob));
  return options;
}

/// Reads the header. Pixels are decoded when they are asked for, from the top down.
VImage open(const Media& file, const Codec& codec, VipsFailOn strictness) {
  if (vips_type_find("VipsOperation", codec.loader) == 0) {
    fail("cannot read {}: this libvips has no {} loader; convert the file to PNG or JPEG", file.name, codec.name);
  }
  vips_error_clear();
  VImage image;
  vips::VOption* options = input_of(file, codec.format)->set("out", &image);
  options->set("access", VIPS_ACCESS_SEQUENTIAL)->set("fail_on", strictness);
  if (codec.format == Format::kHeic || codec.format == Format::kAvif) options->set("unlimited", true);
  VImage::call(codec.loader, options);
  if (codec.format == Format::kBmp && image.has_alpha() && bmp_is_opaque(*file.bytes)) {
    return image.extract_band(0, VImage::option()->set("n", image.bands() - 1));
  }
  return image;
}

std::string_view metadata_of(const VImage& image, const char* name) {
  if (image.get_typeof(name) != VIPS_TYPE_BLOB) return {};
  std::size_t length = 0;
  const void* data = image.get_blob(name, &length);
  return {static_cast<const char*>(data), length};
}

int orientation_of(const Media& file, Format format, const VImage& image) {
  return choose_orientation(format, *file.bytes,
                            {vips_image_get_orientation(image.get_image()), metadata_of(image, VIPS_META_EXIF_NAME),
                             metadata_of(image, VIPS_META_XMP_NAME)});
}

/// Called between strips of rows, with the share that is done.
using Pause = std::function<void(double)>;

/// Pulls the pixels on this thread. libvips's own threads sometimes lose an error in the last rows and leave them
/// black.
Image render(const VImage& source, const Pause& pause) {
  constexpr int kStripRows = 16;
  const bool cmyk = source.interpretation() == VIPS_INTERPRETATION_CMYK && source.bands() >= 4;
  const VImage colours = cmyk ? source : source.colourspace(VIPS_INTERPRETATION_sRGB);
  const bool scale = colours.format() == VIPS_FORMAT_USHORT;
  const VImage levels = colours.cast(VIPS_FORMAT_UCHAR, VImage::option()->set("shift", scale));
  invariant(levels.bands() >= Image::kChannels);
  const PixelLayout layout{cmyk ? PixelLayout::kCmyk : PixelLayout::kRgb, levels.bands()};
  Image image({levels.width(), levels.height()});
  const std::unique_ptr<VipsRegion, decltype(&g_object_unref)> region(vips_region_new(levels.get_image()),
                                                                      g_object_unref);
  for (int top = 0; top < levels.height(); top += kStripRows) {
    const VipsRect strip{0, top, levels.width(), std::min(kStripRows, levels.height() - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) throw vips::VError();
    for (int y = top; y < top + strip.height; ++y) {
      convert_row(VIPS_REGION_ADDR(region.get(), 0, y), layout, strip.width, image.row(y));
    }
    pause(static_cast<double>(top) / levels.height());
  }
  return image;
}

Image turn_upright(Image stored, int orientation, const Pause& pause) {
  if (orientation == 1) return stored;
  VImage turned = VImage::new_from_memory(stored.row(0), stored.bytes(), stored.size().width, stored.size().height,
                                          Image::kChannels, VIPS_FORMAT_UCHAR)
                      .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_sRGB));
  turned.set(VIPS_META_ORIENTATION, orientation);
  return render(turned.autorot(), [&](double /*share*/) { pause(1); });
}

Image render_upright(const Media& file, Format format, const VImage& source, const Pause& pause) {
  const int orientation = orientation_of(file, format, source);
  return turn_upright(render(source, pause), orientation, pause);
}

/// libjpeg only warns of bad data, whether it is a stray byte or half of the picture.
Image decode_jpeg(const Media& file, const Codec& codec, const LibvipsTurn& turn, std::vector<std::string>& notices,
                  const Pause& pause) {
  try {
    return render_upright(file, codec.format, open(file, codec, VIPS_FAIL_ON_WARNING), pause);
  } catch (const vips::VError&) {
    if (!turn.is_alone()) throw;
    const std::string flaw = take_vips_error();
    if (flaw.find("premature end") != std::string::npos) refuse_damaged_image(file, codec.name, flaw);
    Image image = render_upright(file, codec.format, open(file, codec, VIPS_FAIL_ON_ERROR), pause);
    notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may look wrong", file.name, flaw));
    return image;
  }
}

VImage without_extra_samples(const VImage& image) {
  const int colours = image.interpretation() == VIPS_INTERPRETATION_CMYK ? 4 : image.bands() < 4 ? 1 : 3;
  return image.extract_band(0, VImage::option()->set("n", std::min(colours, image.bands())));
}

/// Scientific cameras store 10 or 12 bits at the low end of 16.
bool is_nearly_black(const Image& image) {
  return std::all_of(image.row(0), image.row(0) + image.bytes(), [](std::uint8_t level) { return level < 16; });
}

Image decode_tiff(const Media& file, const Codec& codec, std::vector<std::string>& notices, const Pause& pause) {
  TiffPage page(file);
  // The reference takes such pixels as square too.
  if (page.has_oblong_pixels()) {
    notices.push_back(fmt::format("{} has oblong pixels, so it looks squashed; resample it", file.name));
  }
  const auto through_libvips = [&] {
    const VImage source = open(file, codec, VIPS_FAIL_ON_ERROR);
    return render(page.has_spare_sample() ? without_extra_samples(source) : source, pause);
  };
  Image stored = page.suits_libvips() ? through_libvips() : page.decode({notices, pause});
  if (page.bits_per_sample() == 16 && is_nearly_black(stored)) {
    notices.push_back(
        fmt::format("{} uses only the low end of its 16 bits, so it looks black; stretch its levels", file.name));
  }
  return turn_upright(std::move(stored), page.orientation(), pause);
}

void note_other_pictures(const Media& file, Format format, const VImage& image, std::vector<std::string>& notices) {
  const int count = vips_image_get_n_pages(image.get_image());
  if (hides_animation(format, *file.bytes) || (count > 1 && (format == Format::kGif || format == Format::kWebp))) {
    notices.push_back(fmt::format("{} is an animation; only its first frame is read", file.name));
  } else if (count > 1) {
    notices.push_back(fmt::format("{} holds {} pictures; only the main one is read", file.name, count));
  }
}

Size upright_size(const Media& file, const Codec& codec) {
  if (codec.format == Format::kBmp) {  // Its loader decodes the whole file to learn the size.
    if (const std::optional<Size> size = bmp_size(*file.bytes)) return *size;
    refuse_damaged_image(file, codec.name, "its header gives no size");
  }
  if (codec.format == Format::kJpeg2000) return measure_jpeg2000(file);
  if (codec.format == Format::kTiff) {
    const TiffPage page(file);
    return upright(page.size(), page.orientation());
  }
  const VImage image = open(file, codec, VIPS_FAIL_ON_ERROR);
  return upright({image.width(), image.height()}, orientation_of(file, codec.format, image));
}

/// Calls `work(turn)` beside other threads, and if libvips fails, again alone.
template <class Work>
auto with_libvips(const Media& file, const Codec& codec, const Work& work) {
  for (auto company = LibvipsTurn::kShared;; company = LibvipsTurn::kAlone) {
    LibvipsTurn turn(company);
    try {
      return work(turn);
    } catch (const vips::VError&) {
      if (turn.is_alone()) refuse_undecodable(file, codec);
    }
  }
}

}  // namespace

void check_picture_size(const std::string& name, Size size) {
  if (size.area() <= kMaxImagePixels && std::max(size.width, size.height) <= kMaxImageSide) return;
  refuse("{} is {}x{}, past the limit of {} megapixels or {} pixels a side; scale it down or crop it", name, size.width,
         size.height, kMaxImagePixels / 1'000'000, kMaxImageSide);
}

bool is_pdf(const Media& file) { return file.bytes && detect_format(*file.bytes) == Format::kPdf; }

int count_pages(const Media& file) {
  if (is_pdf(file)) return count_pdf_pages(file);
  if (!file.bytes || detect_format(*file.bytes) != Format::kTiff) return 0;
  const int pages = count_tiff_pages(file);
  return pages > 1 ? pages : 0;
}

Size measure_image(const Media& file) {
  if (is_pdf(file)) return measure_pdf_page(file);
  const Codec& codec = codec_of(file);
  if (ends_early(codec.format, *file.bytes)) refuse_damaged_image(file, codec.name, "it ends early");
  const Size size = with_libvips(file, codec, [&](LibvipsTurn& /*turn*/) { return upright_size(file, codec); });
  check_picture_size(file.name, size);
  return size;
}

Image decode_image(const Media& file, const DecodeReport& report) {
  std::vector<std::string>& notices = report.notices;
  if (is_pdf(file)) return draw_pdf_page(file, notices);
  const Size size = measure_image(file);
  const Codec& codec = codec_of(file);
  const std::size_t earlier_notices = notices.size();
  try {
    if (codec.format == Format::kJpeg2000) return decode_jpeg2000(file, report);
    return with_libvips(file, codec, [&](LibvipsTurn& turn) {
      notices.resize(earlier_notices);
      const Pause pause = [&](double share) {
        turn.pause();
        report.progress(share);
        turn.resume();
      };
      if (codec.format == Format::kJpeg) return decode_jpeg(file, codec, turn, notices, pause);
      if (codec.format == Format::kTiff) return decode_tiff(file, codec, notices, pause);
      const VImage source = open(file, codec, VIPS_FAIL_ON_ERROR);
      note_other_pictures(file, codec.format, source, notices);
      return render_upright(file, codec.format, source, pause);
    });
  } catch (const std::bad_alloc&) {
    throw MemoryError(fmt::format("there is too little memory to decode {}, which is {}x{}; scale it down", file.name,
                                  size.width, size.height));
  }
}

}  // namespace foveal
