#include "media/jpeg2000.h"

#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "media/colours.h"
#include "media/headers.h"
#include "media/libvips.h"
#include "media/refusals.h"

namespace foveal {
namespace {

constexpr std::string_view kJpeg2000 = "JPEG 2000";

/// Reads the header at once, and the pixels when they are asked for.
class Jpeg2000Reader {
 public:
  explicit Jpeg2000Reader(const Media& file)
      : file_(file), codec_(opj_create_decompress(is_bare() ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec) {
    if (untrusted_decoders_are_blocked()) refuse_unsupported_image(file, kJpeg2000, "it is blocked");
    if (!codec_ || !stream_) throw std::bad_alloc();
    opj_stream_set_user_data(stream_.get(), this, nullptr);
    opj_stream_set_user_data_length(stream_.get(), file.bytes->size());
    opj_stream_set_read_function(stream_.get(), read);
    opj_stream_set_skip_function(stream_.get(), skip);
    opj_stream_set_seek_function(stream_.get(), seek);
    opj_set_error_handler(codec_.get(), keep_error, this);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    check(opj_setup_decoder(codec_.get(), &parameters));
    opj_image_t* image = nullptr;
    const OPJ_BOOL has_header = opj_read_header(stream_.get(), codec_.get(), &image);
    image_.reset(image);
    check(has_header);
    check_components();
  }
  Jpeg2000Reader(const Jpeg2000Reader&) = delete;
  Jpeg2000Reader& operator=(const Jpeg2000Reader&) = delete;

  Size size() const {
    const auto side = [](OPJ_UINT32 length) { return static_cast<int>(std::min<OPJ_UINT32>(length, INT32_MAX)); };
    return {side(image_->x1 - image_->x0), side(image_->y1 - image_->y0)};
  }

  const opj_image_t& decode() {
    if (codestream_lacks_tiles(*file_.bytes, count_tiles())) refuse_damaged_image(file_, kJpeg2000, "it ends early");
    check(opj_decode(codec_.get(), stream_.get(), image_.get()));
    check(opj_end_decompress(codec_.get(), stream_.get()));
    check_components();  // A palette adds some.
    for (const opj_image_comp_t& component : std::span(image_->comps, image_->numcomps)) {
      check(component.data != nullptr && component.w > 0 && component.h > 0 && component.prec - 1 < 32);
    }
    return *image_;
  }

 private:
  static Jpeg2000Reader& self(void* reader) { return *static_cast<Jpeg2000Reader*>(reader); }

  static OPJ_SIZE_T read(void* out, OPJ_SIZE_T length, void* reader) {
    const std::string& bytes = *self(reader).file_.bytes;
    std::size_t& position = self(reader).position_;
    if (position >= bytes.size()) return static_cast<OPJ_SIZE_T>(-1);
    length = bytes.copy(static_cast<char*>(out), length, position);
    position += length;
    return length;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T length, void* reader) {
    self(reader).position_ += length;
    return length;
  }

  static OPJ_BOOL seek(OPJ_OFF_T position, void* reader) {
    self(reader).position_ = position;
    return OPJ_TRUE;
  }

  static void keep_error(const char* message, void* reader) {
    if (self(reader).error_.empty()) self(reader).error_.assign(message, std::strcspn(message, "\n"));
  }

  bool is_bare() const { return file_.bytes->starts_with('\xFF'); }

  void check(bool succeeded) const {
    if (succeeded && error_.empty()) return;
    refuse_damaged_image(file_, kJpeg2000, error_.empty() ? "its data is invalid" : error_);
  }

  void check_components() const {
    constexpr OPJ_UINT32 kMostComponents = 5;  // CMYK and alpha.
    if (image_->numcomps <= kMostComponents) return;
    refuse_unsupported_image(file_, kJpeg2000, fmt::format("it has {} channels", image_->numcomps));
  }

  std::size_t count_tiles() const {
    opj_codestream_info_v2_t* info = opj_get_cstr_info(codec_.get());
    if (info == nullptr) throw std::bad_alloc();
    const std::size_t tiles = std::size_t{info->tw} * info->th;
    opj_destroy_cstr_info(&info);
    return tiles;
  }

  const Media& file_;
  std::size_t position_ = 0;
  std::string error_;
  std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream_{opj_stream_default_create(OPJ_TRUE),
                                                                       opj_stream_destroy};
  std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec_;
  std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image_{nullptr, opj_image_destroy};
};

/// Writes row `y` of a component as every `stride`th byte. A subsampled component repeats its samples.
void spread_component(const opj_image_comp_t& component, int y, int width, int stride, std::uint8_t* out) {
  const OPJ_INT32* row = component.data + std::size_t{std::min(y / component.dy, component.h - 1)} * component.w;
  const std::int64_t top = (std::int64_t{1} << component.prec) - 1;
  const std::int64_t bias = component.sgnd != 0 ? top / 2 + 1 : 0;
  for (int x = 0; x < width; ++x, out += stride) {
    const std::int64_t level = row[std::min(x / component.dx, component.w - 1)] + bias;
    *out = component.prec >= 8 ? level >> (component.prec - 8) : level * 255 / top;
  }
}

/// A bare codestream names no colour space, but only chroma is ever subsampled.
bool is_ycc(const opj_image_t& image) {
  if (image.numcomps < 3) return false;
  if (image.color_space > OPJ_CLRSPC_UNSPECIFIED) return image.color_space == OPJ_CLRSPC_SYCC;
  return image.comps[1].dx * image.comps[1].dy > image.comps[0].dx * image.comps[0].dy;
}

void ycc_to_rgb(std::span<std::uint8_t> row, int stride) {
  const auto level = [](float value) { return static_cast<std::uint8_t>(std::clamp(value, 0.0F, 255.0F)); };
  for (std::size_t at = 0; at < row.size(); at += stride) {
    const float luma = row[at] + 0.5F;
    const float blue = row[at + 1] - 128;
    const float red = row[at + 2] - 128;
    row[at] = level(luma + 1.402F * red);
    row[at + 1] = level(luma - 0.34414F * blue - 0.71414F * red);
    row[at + 2] = level(luma + 1.772F * blue);
  }
}

}  // namespace

Size measure_jpeg2000(const Media& file) { return Jpeg2000Reader(file).size(); }

Image decode_jpeg2000(const Media& file, const DecodeReport& report) {
  constexpr int kRowsPerReport = 16;
  Jpeg2000Reader reader(file);
  Image image(reader.size());
  const opj_image_t& source = reader.decode();
  if (source.color_space == OPJ_CLRSPC_EYCC) refuse_unsupported_image(file, kJpeg2000, "its colours are e-sYCC");
  PixelLayout layout{.samples = static_cast<int>(source.numcomps)};
  if (layout.samples < 3) layout.colours = PixelLayout::kGrey;
  if (layout.samples > 3 && source.color_space == OPJ_CLRSPC_CMYK) layout.colours = PixelLayout::kCmyk;
  const auto [width, height] = image.size();
  std::vector<std::uint8_t> row(width * layout.samples);
  for (int y = 0; y < height; ++y) {
    for (int sample = 0; sample < layout.samples; ++sample) {
      spread_component(source.comps[sample], y, width, layout.samples, &row[sample]);
    }
    if (is_ycc(source)) ycc_to_rgb(row, layout.samples);
    convert_row(row.data(), layout, width, image.row(y));
    if (y % kRowsPerReport == 0) report.progress(static_cast<double>(y) / height);
  }
  return image;
}

}  // namespace foveal
