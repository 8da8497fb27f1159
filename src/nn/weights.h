#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "backend/backend.h"
#include "checkpoint/checkpoint.h"
#include "nn/buffer.h"
#include "parallel/shard.h"

namespace foveal {

/// Gives a matrix in the backend's format, which may be filled only once the model is built. `name` is that of its
/// first part.
using Packer = std::function<std::unique_ptr<Matrix>(const std::string& name, const MatrixSource& source)>;

/// A module's place in a checkpoint, as `weights / "layers" / 3 / "mlp"`.
class Weights {
 public:
  Weights(const Checkpoint& checkpoint, Backend& backend, const Packer& packer, Shard shard)
      : checkpoint_(&checkpoint), backend_(&backend), packer_(&packer), shard_(shard) {}

  Weights operator/(std::string_view child) const;
  Weights operator/(int index) const { return *this / std::to_string(index); }

  /// The matrices below the result have this role.
  Weights as(WeightRole role) const;
  /// The matrices below the result keep the present role, whatever `as` says.
  Weights with_fixed_role() const;

  /// Empty if there is no such tensor.
  std::optional<Shape> shape_of(std::string_view leaf) const;

  /// Refuses a tensor that is missing or has another shape.
  LazyTensor read(std::string_view leaf, const Shape& shape, const Slice& slice) const;
  LazyTensor read(std::string_view leaf, const Shape& shape) const { return read(leaf, shape, Slice::whole(shape)); }
  std::unique_ptr<Table> table(std::string_view leaf, int rows, int width) const;
  Buffer vector(std::string_view leaf, int size) const;
  std::unique_ptr<Matrix> pack(MatrixSource source) const;

  Backend& backend() const { return *backend_; }
  Shard shard() const { return shard_; }
  /// This rank's part of a layer's width. Parts are cut where a backend's groups of inputs end.
  Interval share_of(int width) const { return shard_.of(width, 64); }

 private:
  const Checkpoint* checkpoint_;
  Backend* backend_;
  const Packer* packer_;
  Shard shard_;
  std::string prefix_;
  WeightRole role_ = WeightRole::kDecoder;
  bool is_role_fixed_ = false;
};

}  // namespace foveal
