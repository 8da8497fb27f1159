#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/encoder_input.h"
#include "foveal/info.h"
#include "nn/arena.h"
#include "nn/job.h"
#include "nn/weights.h"

namespace foveal {

/// Turns a picture or some sound into rows that take the place of placeholder tokens.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual int row_width() const = 0;
  /// `out` has a row for each token.
  virtual Job encode(Backend& backend, Arena& arena, EncoderInput input, Tensor out) const = 0;
};

/// A family's encoder, before it is loaded.
struct EncoderConfig {
  TowerInfo shape;
  std::vector<std::string> modules;  ///< Its places in the checkpoint.
  /// Takes the whole checkpoint.
  std::function<std::unique_ptr<Encoder>(const Weights&)> load;
};

}  // namespace foveal
