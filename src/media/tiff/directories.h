#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "foveal/request.h"
#include "media/fields.h"

namespace foveal {

/// The chain of image file directories of a TIFF, or of EXIF data. libtiff walks it from the start for each page, and
/// takes a link beyond the end of the file for the end of the pages.
class TiffDirectories {
 public:
  explicit TiffDirectories(std::string_view bytes)
      : fields_{bytes, bytes.starts_with('M')}, big_tiff_(fields_.at(2, 2) == '+') {}

  int link_bytes() const { return big_tiff_ ? 8 : 4; }
  /// Where the header links to the first directory.
  std::uint64_t first_link() const { return link_bytes(); }
  /// Where a directory links to the next. Empty if the file ends before that.
  std::optional<std::uint64_t> link_of(std::uint64_t directory) const;
  std::uint64_t follow(std::uint64_t link) const { return fields_.at(link, link_bytes()); }
  /// The value of a tag that holds one integer. Empty if the directory lacks the tag.
  std::optional<std::uint64_t> find(std::uint64_t directory, int tag) const;

 private:
  int count_bytes() const { return big_tiff_ ? 8 : 2; }
  int entry_bytes() const { return big_tiff_ ? 20 : 12; }

  Fields fields_;
  bool big_tiff_;
};

/// Thumbnails, the smaller levels of a pyramid and masks are not pages.
int count_tiff_pages(const Media& file);

/// The offset of the directory of the file's `page`, or of its first. The chain is walked once for all pages.
std::uint64_t directory_of_page(const Media& file);

}  // namespace foveal
