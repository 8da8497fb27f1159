#include "nn/rope.h"

#include <cmath>

namespace foveal {
namespace {

/// In float32, as the reference has it: at a late position the frequency's last bit shows in the angle.
float frequency(float base, int index, int count) {
  return 1 / std::pow(base, static_cast<float>(index) / static_cast<float>(count));
}

}  // namespace

Rope Rope::interleaved(int head_size, float base, const std::array<int, 3>& sections) {
  constexpr std::array kAxes = {&Position::time, &Position::row, &Position::column};
  Rope rope;
  for (int i = 0; i < head_size / 2; ++i) {
    rope.pairs_.push_back({frequency(base, i, head_size / 2), kAxes[i / 3 < sections[i % 3] ? i % 3 : 0]});
  }
  return rope;
}

Rope Rope::axial(int head_size, float base) {
  Rope rope;
  for (const auto axis : {&Position::row, &Position::column}) {
    for (int i = 0; i < head_size / 4; ++i) rope.pairs_.push_back({frequency(base, i, head_size / 4), axis});
  }
  return rope;
}

void Rope::write_rotations(Backend& backend, std::span<const Position> positions, Tensor out) const {
  constexpr int kRowsPerUpload = 32;
  std::array<float, kRowsPerUpload * kMaxHeadSize> staged;
  const std::size_t half = pairs_.size();
  for (int first = 0; first < out.rows; first += kRowsPerUpload) {
    const Tensor rows = out.slice_rows(first, std::min(kRowsPerUpload, out.rows - first));
    for (int row = 0; row < rows.rows; ++row) {
      for (std::size_t i = 0; i < half; ++i) {
        const float angle = positions[first + row].*pairs_[i].axis * pairs_[i].frequency;
        staged[2 * row * half + i] = std::cos(angle);
        staged[(2 * row + 1) * half + i] = std::sin(angle);
      }
    }
    backend.upload(std::span(staged).first(rows.size()), rows);
  }
}

}  // namespace foveal
