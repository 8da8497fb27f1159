#pragma once

#include <memory>
#include <vector>

namespace foveal {

/// With this, `resize` leaves new numbers unset. Their pages are then first touched by the threads that fill them.
template <class T>
struct UnsetAllocator : std::allocator<T> {
  static void construct(T* /*place*/) {}
  static void construct(T* place, T value) { *place = value; }
};

/// A picture cut into a grid of squares, as a vision tower reads it: one row of normalised values for each patch.
/// The order of the patches, and of the values in one, is that of the model's reference processor.
struct Patches {
  int grid_rows = 0;
  int grid_columns = 0;
  std::vector<float, UnsetAllocator<float>> values;

  int count() const { return grid_rows * grid_columns; }
};

/// Where a token lies for RoPE. Text has the same value on all three axes.
struct Position {
  float time = 0;
  float row = 0;
  float column = 0;

  bool operator==(const Position&) const = default;
};

}  // namespace foveal
