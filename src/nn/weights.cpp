#include "nn/weights.h"

namespace foveal {

Weights Weights::operator/(std::string_view child) const {
  Weights inner = *this;
  inner.prefix_.append(child).append(".");
  return inner;
}

Weights Weights::as(WeightRole role) const {
  Weights same = *this;
  if (!is_role_fixed_) same.role_ = role;
  return same;
}

Weights Weights::with_fixed_role() const {
  Weights same = *this;
  same.is_role_fixed_ = true;
  return same;
}

std::optional<Shape> Weights::shape_of(std::string_view leaf) const {
  return checkpoint_->shape(prefix_ + std::string(leaf));
}

LazyTensor Weights::read(std::string_view leaf, const Shape& shape, const Slice& slice) const {
  const std::string name = prefix_ + std::string(leaf);
  checkpoint_->expect(name, shape);
  return checkpoint_->read(name, slice);
}

std::unique_ptr<Table> Weights::table(std::string_view leaf, int rows, int width) const {
  return backend_->make_table(read(leaf, {rows, width}).load());
}

Buffer Weights::vector(std::string_view leaf, int size) const { return {*backend_, read(leaf, {size}).to_floats()}; }

std::unique_ptr<Matrix> Weights::pack(MatrixSource source) const {
  source.role = role_;
  return (*packer_)(prefix_ + "weight", source);
}

}  // namespace foveal
