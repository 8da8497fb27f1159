#pragma once

#include <tiffio.h>

#include <memory>
#include <optional>
#include <string>

#include "media/colours.h"
#include "media/decode_report.h"
#include "media/image.h"
#include "media/tiff/stream.h"

namespace foveal {

/// One page of a TIFF, as libtiff reads it. It gives the tags of any page, and the pixels that libvips cannot read.
class TiffPage {
 public:
  explicit TiffPage(const Media& file);
  TiffPage(const TiffPage&) = delete;
  TiffPage& operator=(const TiffPage&) = delete;

  /// As stored, before it is turned upright.
  Size size() const;
  int orientation() const;
  int bits_per_sample() const;
  /// A fax's pixels can be twice as tall as wide.
  bool has_oblong_pixels() const;
  /// Whether the sample after the colours is said to be something other than alpha.
  bool has_spare_sample() const;

  /// libvips 8.14 lacks old-style JPEG, YCbCr outside of JPEG, and tiles in separate planes. It also
  /// misreads planes of grey and alpha.
  bool suits_libvips() const;
  Image decode(const DecodeReport& report);

 private:
  template <typename T>
  T field(std::uint32_t tag) const;
  std::optional<int> first_extra_sample() const;
  Size block_size() const;
  std::optional<PixelLayout> layout_of_planes() const;
  void check_blocks() const;
  void read_block(int left, int top, int sample, void* out);
  void read_planes(PixelLayout layout, Image& image, const DecodeReport& report);
  void read_rgba(Image& image, const DecodeReport& report);
  [[noreturn]] void refuse_for_error() const;

  const Media& file_;
  TiffPageStream stream_;
  std::string error_;
  std::string jpeg_warning_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace foveal
