#include "checkpoint/orbax/view.h"

#include <algorithm>
#include <numeric>

#include "base/strided_copy.h"

namespace foveal::orbax {
namespace {

constexpr int kExpertAxis = 0;
constexpr int kLayerAxis = 1;

}  // namespace

std::optional<ArrayView> ArrayView::of(const ZarrArray& array, const Origin& origin, std::optional<int> layer,
                                       bool joined) {
  ArrayView view(array);
  std::vector<int> axes(array.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  for (const auto& [axis, index] : {std::pair{kExpertAxis, origin.expert}, {kLayerAxis, layer}}) {
    if (!index) continue;
    if (axis >= std::ssize(array.shape()) || *index >= array.shape()[axis]) return {};
    view.first_[axis] = *index;
    view.count_[axis] = 1;
    std::erase(axes, axis);
  }
  if (joined) {
    view.count_.back() /= 2;
    view.first_.back() = origin.half.value_or(0) * view.count_.back();
  }
  view.arrange(std::move(axes), origin.arrangement);
  return view;
}

void ArrayView::arrange(std::vector<int> axes, Arrangement arrangement) {
  // Neighbouring axes that become one: those before `split`, and the rest. Without it, every axis stays.
  std::optional<std::size_t> split;
  if (arrangement == Arrangement::kFlat) {
    split = axes.size();
  } else if (axes.size() >= 2 && arrangement == Arrangement::kInputAxisFirst) {
    std::ranges::rotate(axes, axes.begin() + 1);
    split = axes.size() - 1;
  } else if (axes.size() >= 2 && arrangement != Arrangement::kAsStored) {
    std::ranges::rotate(axes, axes.end() - 1);
    if (arrangement == Arrangement::kConvolution) std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    if (arrangement == Arrangement::kOutputAxisLast) split = 1;
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (i == 0 || !split || i == split) shape_.push_back(1);
    shape_.back() *= count_[axes[i]];
  }

  out_strides_.resize(count_.size());
  std::int64_t stride = size_of(array_->type());
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    out_strides_[*axis] = stride;
    stride *= count_[*axis];
  }
}

std::int64_t ArrayView::bytes() const {
  return std::accumulate(count_.begin(), count_.end(), std::int64_t{size_of(array_->type())}, std::multiplies());
}

std::vector<Shape> ArrayView::chunks() const {
  std::vector<Shape> places(1);
  for (std::size_t axis = 0; axis < first_.size(); ++axis) {
    const std::int64_t size = array_->chunk_shape()[axis];
    std::vector<Shape> longer;
    for (const Shape& place : places) {
      for (std::int64_t i = first_[axis] / size; i * size < first_[axis] + count_[axis]; ++i) {
        longer.emplace_back(place).push_back(i);
      }
    }
    places = std::move(longer);
  }
  return places;
}

void ArrayView::copy_from(const Shape& place, const std::byte* chunk, std::byte* out) const {
  const int value_bytes = size_of(array_->type());
  std::vector<CopyAxis> axes;
  std::int64_t stride = value_bytes;
  for (std::size_t axis = place.size(); axis-- > 0;) {
    const std::int64_t size = array_->chunk_shape()[axis];
    const std::int64_t corner = place[axis] * size;
    const std::int64_t first = std::max(corner, first_[axis]);
    axes.push_back({std::min(corner + size, first_[axis] + count_[axis]) - first, stride, out_strides_[axis]});
    chunk += (first - corner) * stride;
    out += (first - first_[axis]) * out_strides_[axis];
    stride *= size;
  }
  copy_strided(chunk, out, std::move(axes), value_bytes);
}

}  // namespace foveal::orbax
