#pragma once

#include <algorithm>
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

struct EncoderTask {
  EncoderInput input;
  Tensor out;  ///< Has a row for each token.
};

/// Enough rows to keep the threads busy, and few enough for their activations to stay in cache.
inline int ample_encoder_rows(int threads) { return std::min(128 * threads, 4096); }

/// Turns a picture or some sound into rows that take the place of placeholder tokens.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual int row_width() const = 0;
  /// So many rows inside the encoder become one token.
  virtual int rows_per_token() const = 0;
  /// Several tasks share each reading of the weights. Each gets exactly the rows that it would get alone.
  virtual Job encode(Backend& backend, Arena& arena, std::vector<EncoderTask> tasks) const = 0;
};

/// A family's encoder, before it is loaded.
struct EncoderConfig {
  TowerInfo shape;
  std::vector<std::string> modules;  ///< Its places in the checkpoint.
  /// Takes the whole checkpoint.
  std::function<std::unique_ptr<Encoder>(const Weights&)> load;
};

}  // namespace foveal
