#include "backend/matrix.h"

namespace foveal {

int MatrixSource::rows() const {
  int total = 0;
  for (const HostTensor& part : parts) total += part.rows;
  return total;
}

void MatrixSource::read_row(int row, float* out) const {
  auto part = parts.begin();
  for (; row >= part->rows; ++part) row -= part->rows;
  part->read_row(row, out);
}

}  // namespace foveal
