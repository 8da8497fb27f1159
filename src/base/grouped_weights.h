#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <vector>

// Weights that another tool has quantised. Every reader describes its format in these terms, and a backend that holds
// the same codes and steps computes with exactly the file's values.

namespace foveal {

/// Two-level steps have a coarse step for each run of this many weights.
inline constexpr int kSuperBlock = 256;

/// What the 16 codes of a non-linear format stand for, as ggml's IQ4_NL and IQ4_XS define them.
inline constexpr std::int8_t kNonLinearLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                     1,    13,   25,  38,  53,  69,  89,  113};

/// A weight is `step * (code - zero) + minimum`. The weights of a group share all but the code.
struct GroupFormat {
  enum class Steps {
    kHalf,      ///< A group has a float16 step. Its offset is a float16 minimum.
    kTwoLevel,  ///< Both are a super-block's float16, times a signed byte of the group's.
    kFloat,     ///< A group has a float32 step. Its offset is a `zero` of its own.
  };

  int bits = 0;   ///< 2, 3, 4, 5, 6 or 8.
  int group = 0;  ///< A power of two from 16 to 256.
  Steps steps = Steps::kHalf;
  bool has_offsets = false;
  int zero = 0;                ///< Of all groups, in a format without offsets.
  bool is_non_linear = false;  ///< A code's level takes the place of `code - zero`.

  /// So many weights share an entry of `GroupedRow::steps`.
  int step_span() const { return steps == Steps::kTwoLevel ? kSuperBlock : group; }
  double bytes_per_weight() const;

  auto operator<=>(const GroupFormat&) const = default;
};

/// How the rows of a quantised tensor are stored. Tensors with equal layouts can be stacked into one matrix.
struct GroupLayout {
  GroupFormat format;
  int width = 0;  ///< Of a stored row. Its last group may be short.
  /// Where each column of the tensor lies in a stored row, or null if they are in order. Activation order shuffles
  /// them, and a slice leaves some stored columns unused.
  std::shared_ptr<const std::vector<int>> places;

  int place_of(int column) const { return places ? (*places)[column] : column; }

  /// The layout of `count` columns from `first` on, and where in this one's rows its own begin. It keeps the whole
  /// spans of steps that they touch.
  std::pair<GroupLayout, int> slice(int first, int count) const;

  bool operator==(const GroupLayout& other) const;
};

/// One stored row. Only the fields that its format uses are filled.
struct GroupedRow {
  /// Makes room for a row, whose last span of steps is padded.
  void resize(const GroupLayout& layout);
  /// Keeps only the part that `GroupLayout::slice` gave.
  void keep(const GroupLayout& part, int start);
  void write_floats(const GroupLayout& layout, int columns, float* out) const;

  std::vector<std::uint8_t> codes;
  std::vector<float> steps;  ///< These two have an entry for each span of steps.
  std::vector<float> minimums;
  std::vector<std::int8_t> step_multiples;  ///< These three have an entry for each group.
  std::vector<std::int8_t> minimum_multiples;
  std::vector<std::uint8_t> zeros;
};

}  // namespace foveal
