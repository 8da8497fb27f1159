#pragma once

#include <cstdint>

#include "families/decoder_config.h"

namespace foveal {

/// How many numbers foveal reads of a model's checkpoint, from its config alone.
struct Census {
  explicit Census(const ModelConfig& config);

  std::int64_t matrix_weights() const {
    return decoder_weights + sensitive_weights + head_weights + tower_weights + router_weights;
  }
  std::int64_t parameters() const { return matrix_weights() + untied_embeddings + others; }

  // The weights of matrices, which a backend packs, by their role.
  std::int64_t decoder_weights = 0;
  std::int64_t sensitive_weights = 0;
  std::int64_t head_weights = 0;
  std::int64_t tower_weights = 0;
  std::int64_t router_weights = 0;

  std::int64_t untied_embeddings = 0;
  std::int64_t others = 0;  ///< Gains, biases and position tables.
};

}  // namespace foveal
