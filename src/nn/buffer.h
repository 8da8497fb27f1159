#pragma once

#include <span>

#include "backend/backend.h"

namespace foveal {

/// A tensor that owns its memory.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Backend& backend, int rows, int columns)
      : memory_(backend.allocate(sizeof(float) * rows * columns)),
        tensor_(Tensor::dense(reinterpret_cast<float*>(memory_.get()), rows, columns)) {}
  Buffer(Backend& backend, std::span<const float> row) : Buffer(backend, 1, static_cast<int>(row.size())) {
    backend.upload(row, tensor_);
  }

  Tensor tensor() const { return tensor_; }

 private:
  Memory memory_;
  Tensor tensor_;
};

}  // namespace foveal
