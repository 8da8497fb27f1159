#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "base/patches.h"

namespace foveal {

/// Rotary position embedding. Element i of a head pairs with element i + half, and each pair turns with one axis.
class Rope {
 public:
  /// Interleaved MRoPE: frequencies take time, row and column in turn, until row and column have had their
  /// `sections`. With no sections it is ordinary RoPE.
  static Rope interleaved(int head_size, float base, const std::array<int, 3>& sections);

  /// A tower's: one set of frequencies for the row, then the same for the column.
  static Rope axial(int head_size, float base);

  /// Gives each position a row of `out`: its cosines, then its sines.
  void write_rotations(Backend& backend, std::span<const Position> positions, Tensor out) const;

 private:
  struct Pair {
    float frequency;
    float Position::* axis;
  };

  std::vector<Pair> pairs_;
};

}  // namespace foveal
