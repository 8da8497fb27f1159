#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "base/patches.h"

namespace foveal {

/// Stretches RoPE over a longer context than the model was first trained on, by slowing its frequencies.
struct RopeScaling {
  enum class Kind {
    kNone,
    kLinear,    ///< Slows them all.
    kYarn,      ///< Blends by a pair's number (arXiv 2309.00071).
    kSmooth,    ///< Blends by a pair's turns.
    kDivisors,  ///< Has a factor for each pair.
  };

  Kind kind = Kind::kNone;
  double factor = 1;
  double trained_context = 0;
  // A pair that turns fewer times than the first within the trained context is slowed by the whole factor. One that
  // turns more times than the second is left alone. Those between get a blend.
  double few_turns = 0;
  double many_turns = 0;
  bool blends_whole_pairs = true;
  double attention_factor = 1;  ///< Multiplies the rotated queries and keys.
  std::vector<float> divisors;
};

struct RopeConfig {
  float base = 0;
  std::array<int, 3> sections{};  ///< Frequencies for time, row and column. All zero is ordinary RoPE.
  RopeScaling scaling;
  int channels = 0;  ///< Of each head, if only its first ones turn.
};

/// Rotary position embedding. Element i of a head pairs with element i + half, and each pair turns with one axis.
class Rope {
 public:
  /// Interleaved MRoPE: frequencies take time, row and column in turn, until row and column have had their
  /// `sections`. With no sections it is ordinary RoPE.
  static Rope interleaved(int head_size, const RopeConfig& config);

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
  float amplitude_ = 1;
  mutable std::vector<float> staged_;  ///< Kept from call to call.
};

}  // namespace foveal
