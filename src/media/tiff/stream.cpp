#include "media/tiff/stream.h"

#include <algorithm>
#include <cstdio>

#include "media/tiff/directories.h"

namespace foveal {

TiffPageStream::TiffPageStream(const Media& file) : bytes_(file.bytes), directory_(directory_of_page(file)) {
  const TiffDirectories chain(*bytes_);
  const auto link = [&](std::uint64_t offset, std::uint64_t target) {
    std::string bytes;
    for (int i = 0; i < chain.link_bytes(); ++i) bytes.push_back(static_cast<char>(target >> 8 * i));
    if (bytes_->starts_with('M')) std::ranges::reverse(bytes);
    return Patch{static_cast<std::int64_t>(offset), bytes};
  };
  links_ = {link(chain.first_link(), directory_), link(chain.link_of(directory_).value_or(size()), 0)};
}

std::int64_t TiffPageStream::read(void* out, std::int64_t length) {
  if (position_ >= size() || length <= 0) return 0;
  const std::int64_t start = position_;
  auto* bytes = static_cast<char*>(out);
  position_ += bytes_->copy(bytes, length, start);
  for (const Patch& link : links_) {
    const std::int64_t end = std::min(position_, link.offset + std::ssize(link.bytes));
    for (std::int64_t at = std::max(start, link.offset); at < end; ++at)
      bytes[at - start] = link.bytes[at - link.offset];
  }
  return position_ - start;
}

std::int64_t TiffPageStream::seek(std::int64_t offset, int whence) {
  const std::int64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position_ : size();
  if (offset < -origin || offset > INT64_MAX - origin) return -1;
  return position_ = origin + offset;
}

}  // namespace foveal
