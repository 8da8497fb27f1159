#pragma once

#include <memory>

#include "nn/decoder.h"
#include "nn/encoder/encoder.h"
#include "nn/weight_files.h"

namespace foveal {

/// The parts that a model is put together from.
struct ModelConfig {
  DecoderConfig decoder;
  std::optional<EncoderConfig> vision;
  std::optional<EncoderConfig> audio;
};

struct CacheSize {
  int tokens = 0;
  int states = 0;  ///< Slots for the state of the recurrent layers. Each serves one sequence, or holds one snapshot.
};

/// All that a model's sequences remember. It takes memory only as it is written.
struct ModelCache {
  std::unique_ptr<KvCache> kv;
  Buffer states;
};

/// A model's weights on one backend. It keeps nothing about any request. One caller at a time.
class Model {
 public:
  Model(const ModelConfig& config, const Weights& weights, Communicator& ranks);

  const ModelConfig& config() const { return config_; }
  Backend& backend() const { return backend_; }
  /// Of the rows that `encode` gives.
  int row_width(const EncoderInput& input) const;

  std::unique_ptr<ModelCache> make_cache(CacheSize size) const;

  /// Adds the batch to the cache, and gives its wanted rows' hidden states. They last until the next `forward`.
  Tensor forward(const Batch& batch, ModelCache& cache);

  /// The logits last until the next call of any kind.
  Tensor compute_logits(Tensor hidden);
  Tensor compute_logits(std::span<const float> hidden);

  /// Fills `out` with a row for each of the input's tokens. Other calls may come between the job's slices.
  Job encode(EncoderInput input, Tensor out);
  /// The same for several inputs of one kind.
  Job encode(std::vector<EncoderTask> tasks);
  /// Inputs of this kind are encoded sooner together, until they have so many tokens.
  int ample_tokens(const EncoderInput& input) const;

  WeightFiles& files() { return files_; }
  /// Throws if a file of the weights has been altered. Safe from any thread.
  void check_weights() const { files_.check(); }

 private:
  Step step() { return {.backend = backend_, .arena = arena_, .ranks = ranks_}; }
  const Encoder& encoder_of(const EncoderInput& input) const;

  ModelConfig config_;
  Backend& backend_;
  Communicator& ranks_;
  Arena arena_;
  WeightFiles files_;
  std::vector<SequenceRows> wanted_sequences_;
  /// The largest matrix is packed first, so that its source is not in memory beside all the others.
  std::optional<GatheredLinear> head_;
  Decoder decoder_;
  std::unique_ptr<Encoder> vision_;
  std::unique_ptr<Encoder> audio_;
};

}  // namespace foveal
