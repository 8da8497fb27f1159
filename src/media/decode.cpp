#include "media/decode.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vips/vips8>

#include "base/error.h"
#include "media/format.h"
#include "media/headers.h"
#include "media/libvips.h"
#include "media/pdf/pdf.h"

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
    {Format::kAvif, "AVIF", "heifload_buffer"}, {Format::kTiff, "TIFF", "tiffload_buffer"},
    {Format::kGif, "GIF", "gifload_buffer"},    {Format::kBmp, "BMP", "magickload_buffer"},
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

[[noreturn]] void refuse_damaged(const Media& file, const Codec& codec, std::string_view cause) {
  refuse("{} is a cut-off or damaged {} file ({}); copy it again, or save it anew as PNG or JPEG", file.name,
         codec.name, cause);
}

/// Empties libvips's log of errors, of which the first is the cause.
std::string take_vips_error() {
  const std::unique_ptr<char, decltype(&g_free)> log(vips_error_buffer_copy(), g_free);
  std::string_view line(log.get(), std::strcspn(log.get(), "\n"));
  if (const std::size_t colon = line.find(": "); colon != std::string_view::npos) line.remove_prefix(colon + 2);
  return line.empty() ? "its data is invalid" : std::string(line);
}

/// An intact file can fail too: libheif may lack a codec, and ImageMagick has limits of its own.
[[noreturn]] void refuse_undecodable(const Media& file, const Codec& codec) {
  const std::string cause = take_vips_error();
  for (const char* words :
       {"Unsupported", "No decoding plugin", "exceeds limit", "resources exhausted", "is blocked"}) {
    if (cause.find(words) == std::string::npos) continue;
    refuse("{} is beyond this system's {} decoder ({}); convert it to PNG or JPEG", file.name, codec.name, cause);
  }
  refuse_damaged(file, codec, cause);
}

/// Reads the header. Pixels are decoded when they are asked for, from the top down.
VImage open(const Media& file, const Codec& codec, VipsFailOn strictness) {
  if (vips_type_find("VipsOperation", codec.loader) == 0) {
    fail("cannot read {}: this libvips has no {} loader; convert the file to PNG or JPEG", file.name, codec.name);
  }
  vips_error_clear();
  VImage image;
  VipsBlob* blob = vips_blob_new(nullptr, file.bytes->data(), file.bytes->size());
  vips::VOption* options = VImage::option()->set("buffer", blob)->set("out", &image);
  vips_area_unref(VIPS_AREA(blob));
  options->set("access", VIPS_ACCESS_SEQUENTIAL)->set("fail_on", strictness);
  if (codec.format == Format::kHeic || codec.format == Format::kAvif) options->set("unlimited", true);
  if (codec.format == Format::kTiff && file.page > 0) options->set("page", file.page - 1);
  VImage::call(codec.loader, options);
  if (codec.format == Format::kBmp && image.has_alpha() && bmp_is_opaque(*file.bytes)) {
    return image.extract_band(0, VImage::option()->set("n", image.bands() - 1));
  }
  return image;
}

/// The product of two levels that stand for 0 to 1, rounded as Pillow rounds it.
std::uint8_t multiply(int a, int b) { return (a * b + 127) / 255; }

/// libvips's own `flatten` rounds down, and its CMYK conversion assumes a press's profile.
void convert_row(const std::uint8_t* in, int bands, bool cmyk, int width, std::uint8_t* out) {
  if (bands == Image::kChannels) {
    std::copy_n(in, width * bands, out);
    return;
  }
  const int alpha_band = cmyk ? 4 : 3;
  for (int x = 0; x < width; ++x, in += bands) {
    const int alpha = bands > alpha_band ? in[alpha_band] : 255;
    for (int channel = 0; channel < Image::kChannels; ++channel) {
      const int level = cmyk ? multiply(255 - in[channel], 255 - in[3]) : in[channel];
      *out++ = 255 - multiply(255 - level, alpha);
    }
  }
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
  Image image({levels.width(), levels.height()});
  const std::unique_ptr<VipsRegion, decltype(&g_object_unref)> region(vips_region_new(levels.get_image()),
                                                                      g_object_unref);
  for (int top = 0; top < levels.height(); top += kStripRows) {
    const VipsRect strip{0, top, levels.width(), std::min(kStripRows, levels.height() - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) throw vips::VError();
    for (int y = top; y < top + strip.height; ++y) {
      convert_row(VIPS_REGION_ADDR(region.get(), 0, y), levels.bands(), cmyk, strip.width, image.row(y));
    }
    pause(static_cast<double>(top) / levels.height());
  }
  return image;
}

Image render_upright(const VImage& source, const Pause& pause) {
  Image stored = render(source, pause);
  const int orientation = vips_image_get_orientation(source.get_image());
  if (orientation == 1) return stored;
  VImage turned = VImage::new_from_memory(stored.row(0), stored.bytes(), source.width(), source.height(),
                                          Image::kChannels, VIPS_FORMAT_UCHAR)
                      .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_sRGB));
  turned.set(VIPS_META_ORIENTATION, orientation);
  return render(turned.autorot(), [&](double /*share*/) { pause(1); });
}

/// libjpeg only warns of bad data, whether it is a stray byte or half of the picture.
Image decode_jpeg(const Media& file, const Codec& codec, std::vector<std::string>& notices, const Pause& pause) {
  try {
    return render_upright(open(file, codec, VIPS_FAIL_ON_WARNING), pause);
  } catch (const vips::VError&) {
    const std::string flaw = take_vips_error();
    if (flaw.find("premature end") != std::string::npos) refuse_damaged(file, codec, flaw);
    Image image = render_upright(open(file, codec, VIPS_FAIL_ON_ERROR), pause);
    notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may look wrong", file.name, flaw));
    return image;
  }
}

void note_other_pictures(const Media& file, Format format, const VImage& image, std::vector<std::string>& notices) {
  const int count = vips_image_get_n_pages(image.get_image());
  if (hides_animation(format, *file.bytes) || (count > 1 && (format == Format::kGif || format == Format::kWebp))) {
    notices.push_back(fmt::format("{} is an animation; only its first frame is read", file.name));
  } else if (count > 1 && format != Format::kTiff) {
    notices.push_back(fmt::format("{} holds {} pictures; only the main one is read", file.name, count));
  }
}

/// A fax's pixels can be twice as tall as wide. The reference takes them as square too.
void note_oblong_pixels(const Media& file, const VImage& image, std::vector<std::string>& notices) {
  const auto [least, most] = std::minmax({image.xres(), image.yres()});
  if (most > 1.5 * least)
    notices.push_back(fmt::format("{} has oblong pixels, so it looks squashed; resample it", file.name));
}

Size upright_size(const Media& file, const Codec& codec) {
  if (codec.format == Format::kBmp) {  // Its loader decodes the whole file to learn the size.
    if (const std::optional<Size> size = bmp_size(*file.bytes)) return *size;
    refuse_damaged(file, codec, "its header gives no size");
  }
  try {
    const VImage image = open(file, codec, VIPS_FAIL_ON_ERROR);
    const bool on_its_side = vips_image_get_orientation_swap(image.get_image()) != 0;
    return on_its_side ? Size{image.height(), image.width()} : Size{image.width(), image.height()};
  } catch (const vips::VError&) {
    refuse_undecodable(file, codec);
  }
}

/// One large and one small picture are decoded at a time. That bounds memory, and no small one waits for a large one.
std::unique_lock<std::timed_mutex> await_lane(Size size, const std::function<void()>& on_waiting) {
  constexpr std::int64_t kLargePixels = 16'000'000;
  static std::timed_mutex small;
  static std::timed_mutex large;
  std::unique_lock lane(size.area() > kLargePixels ? large : small, std::defer_lock);
  // GCC 12's TSan does not see a lock that is timed by the steady clock.
  while (!lane.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(100))) on_waiting();
  return lane;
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
  const Codec& codec = codec_of(file);
  if (ends_early(codec.format, *file.bytes)) refuse_damaged(file, codec, "it ends early");
  const auto turn = use_libvips();
  try {
    const int pages = vips_image_get_n_pages(open(file, codec, VIPS_FAIL_ON_ERROR).get_image());
    return pages > 1 ? pages : 0;
  } catch (const vips::VError&) {
    refuse_undecodable(file, codec);
  }
}

Size measure_image(const Media& file) {
  if (is_pdf(file)) return measure_pdf_page(file);
  const Codec& codec = codec_of(file);
  if (ends_early(codec.format, *file.bytes)) refuse_damaged(file, codec, "it ends early");
  const auto turn = use_libvips();
  const Size size = upright_size(file, codec);
  check_picture_size(file.name, size);
  return size;
}

Image decode_image(const Media& file, const DecodeReport& report) {
  std::vector<std::string>& notices = report.notices;
  if (is_pdf(file)) return draw_pdf_page(file, notices);
  const Size size = measure_image(file);
  const Codec& codec = codec_of(file);
  const auto lane = await_lane(size, [&] { report.progress(0); });
  auto turn = use_libvips();
  const Pause pause = [&](double share) {
    turn.unlock();
    report.progress(share);
    turn.lock();
  };
  try {
    if (codec.format == Format::kJpeg) return decode_jpeg(file, codec, notices, pause);
    const VImage source = open(file, codec, VIPS_FAIL_ON_ERROR);
    note_other_pictures(file, codec.format, source, notices);
    if (codec.format == Format::kTiff) note_oblong_pixels(file, source, notices);
    return render_upright(source, pause);
  } catch (const vips::VError&) {
    refuse_undecodable(file, codec);
  } catch (const std::bad_alloc&) {
    fail("there is too little memory to decode {}, which is {}x{}; scale it down", file.name, size.width, size.height);
  }
}

}  // namespace foveal
