#pragma once

#include "backend/backend.h"
#include "nn/batch.h"
#include "nn/buffer.h"

// A batch as bytes, with its media's rows, on its way from rank 0 to the others.

namespace foveal {

void write_batch(const Batch& batch, Backend& backend, std::vector<std::byte>& message);

/// A batch with the memory that it points into.
class ReceivedBatch {
 public:
  const Batch& read(std::span<const std::byte> message, Backend& backend);

 private:
  Batch batch_;
  std::vector<std::vector<int>> blocks_;
  std::vector<Buffer> media_;
};

}  // namespace foveal
