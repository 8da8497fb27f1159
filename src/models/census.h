#pragma once

#include <cstdint>

#include "models/config.h"

namespace foveal {

/// How many numbers a model's checkpoint holds, from its config alone.
struct Census {
  explicit Census(const ModelConfig& config);

  std::int64_t parameters() const { return layer_weights + head_weights + untied_embeddings + tower_weights + others; }

  // The weights of matrices, which a backend packs.
  std::int64_t layer_weights = 0;
  std::int64_t head_weights = 0;
  std::int64_t tower_weights = 0;

  std::int64_t untied_embeddings = 0;
  std::int64_t others = 0;  ///< Gains, biases and position tables.
};

}  // namespace foveal
