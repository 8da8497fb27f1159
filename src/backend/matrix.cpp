#include "backend/matrix.h"

namespace foveal {

int MatrixSource::rows() const {
  int total = 0;
  for (const LazyTensor& part : parts) total += part.rows;
  return total;
}

MatrixSource MatrixSource::expert(int index) const {
  const auto count = std::ssize(parts) / experts;
  return {{parts.begin() + index * count, parts.begin() + (index + 1) * count}, bias, role, gated};
}

LoadedRows MatrixSource::load() const {
  LoadedRows loaded;
  for (const LazyTensor& part : parts) loaded.parts.push_back(part.load());
  return loaded;
}

std::pair<const HostTensor&, int> LoadedRows::find(int row) const {
  auto part = parts.begin();
  for (; row >= part->rows; ++part) row -= part->rows;
  return {*part, row};
}

void LoadedRows::read_row(int row, float* out) const {
  const auto [part, own_row] = find(row);
  part.read_row(own_row, out);
}

void LoadedRows::read_groups(int row, GroupedRow& out) const {
  const auto [part, own_row] = find(row);
  part.read_groups(own_row, out);
}

}  // namespace foveal
