#pragma once

#include <span>

#include "checkpoint/orbax/names.h"
#include "checkpoint/orbax/zarr.h"

namespace foveal::orbax {

/// The part of an array that is a Hugging Face tensor, or some of one's rows.
class ArrayView {
 public:
  /// Empty if the array has no such layer or expert. `layer` is the place along a scanned array's axis of layers.
  /// `joined` says that its outputs are gate's and up's.
  static std::optional<ArrayView> of(const ZarrArray& array, const Origin& origin, std::optional<int> layer,
                                     bool joined);

  const ZarrArray& array() const { return *array_; }
  /// As Hugging Face has it.
  const Shape& shape() const { return shape_; }
  std::int64_t bytes() const;

  /// The places in the grid of the chunks that it touches.
  std::vector<Shape> chunks() const;
  /// Copies what the chunk has of it into the whole at `out`.
  void copy_from(const Shape& place, const std::byte* chunk, std::byte* out) const;

 private:
  explicit ArrayView(const ZarrArray& array) : array_(&array), first_(array.shape().size()), count_(array.shape()) {}

  void arrange(std::vector<int> axes, Arrangement arrangement);

  const ZarrArray* array_;
  // For each axis of the array.
  Shape first_;
  Shape count_;
  Shape out_strides_;
  Shape shape_;
};

}  // namespace foveal::orbax
