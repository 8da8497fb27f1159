#include "base/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace foveal {
namespace {

/// In strips, so that a transposition uses the whole of each cache line that it reads or writes.
template <int ValueBytes>
void copy_plane(const std::byte* from, std::byte* to, CopyAxis read, CopyAxis written) {
  constexpr std::int64_t kStrip = 16;
  for (std::int64_t top = 0; top < read.count; top += 4 * kStrip) {
    for (std::int64_t left = 0; left < written.count; left += kStrip) {
      const std::int64_t width = std::min(kStrip, written.count - left);
      for (std::int64_t i = top; i < std::min(top + 4 * kStrip, read.count); ++i) {
        const std::byte* source = from + i * read.from_stride + left * written.from_stride;
        std::byte* target = to + i * read.to_stride + left * written.to_stride;
        for (std::int64_t j = 0; j < width; ++j) {
          std::memcpy(target + j * written.to_stride, source + j * written.from_stride, ValueBytes);
        }
      }
    }
  }
}

template <int ValueBytes>
void copy_axes(const std::byte* from, std::byte* to, std::span<const CopyAxis> axes) {
  if (axes.size() == 2) return copy_plane<ValueBytes>(from, to, axes[0], axes[1]);
  for (std::int64_t i = 0; i < axes[0].count; ++i) {
    copy_axes<ValueBytes>(from + i * axes[0].from_stride, to + i * axes[0].to_stride, axes.subspan(1));
  }
}

}  // namespace

void copy_strided(const std::byte* from, std::byte* to, std::vector<CopyAxis> axes, int value_bytes) {
  std::erase_if(axes, [](const CopyAxis& axis) { return axis.count == 1; });
  std::ranges::sort(axes, std::greater(), &CopyAxis::to_stride);
  while (axes.size() < 2) axes.insert(axes.begin(), {.count = 1});
  // The last axis is the nearest in the target, and the one before it the nearest of the rest in the source.
  std::ranges::sort(axes.begin(), axes.end() - 1, std::greater(), &CopyAxis::from_stride);
  (value_bytes == 1 ? copy_axes<1> : value_bytes == 2 ? copy_axes<2> : copy_axes<4>)(from, to, axes);
}

}  // namespace foveal
