#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foveal/error.h"
#include "foveal/options.h"
#include "foveal/positions.h"
#include "foveal/request.h"

// The model level, for programs that bring their own scheduler. Others want engine.h.

namespace foveal {

/// What an encoder has made of one picture, video or sound: a row for each of its placeholder tokens.
class Features {
 public:
  int tokens() const;

 private:
  friend class Network;
  struct Rows;
  explicit Features(std::shared_ptr<const Rows> rows) : rows_(std::move(rows)) {}

  std::shared_ptr<const Rows> rows_;
};

/// The part of one sequence that is in a batch.
struct BatchSequence {
  int rows = 0;
  int cached = 0;  ///< Its tokens before these rows.
  /// Token t has place `t % block_size` in block `blocks[t / block_size]`.
  std::vector<int> blocks;
  /// In a model with recurrent layers, the slot of its state. `cached` must be 0, or all the tokens that it has taken.
  int state = 0;
};

/// Puts rows of features, from `first_feature` on, in place of the embeddings of a batch's rows, from `first_row` on.
struct Splice {
  Features features;
  int first_feature = 0;
  int first_row = 0;
  int rows = 0;
};

/// The rows of any number of sequences, end to end. Prefill and decode may mix.
struct ForwardBatch {
  std::vector<TokenId> tokens;
  std::vector<float> positions;  ///< Every token's time, then every token's row, then every token's column.
  std::vector<BatchSequence> sequences;
  std::vector<Splice> splices;
  std::vector<int> wanted_rows;
};

struct NetworkShape {
  int width = 0;
  int vocabulary = 0;
  int context = 0;
  int patch_values = 0;  ///< 0 if `encode_frames` is refused.
  int mel_bins = 0;      ///< 0 if `encode_sound` is.
  std::int64_t kv_bytes_per_token = 0;
  int kv_tokens_that_fit = 0;    ///< In the memory that the weights leave.
  std::int64_t state_bytes = 0;  ///< Of one sequence. 0 if the model has no recurrent layers.
  int states_that_fit = 0;
};

/// A model's weights and a KV cache. It keeps nothing about any request. Calls from several threads take turns.
class Network {
 public:
  using Report = std::function<void(double)>;

  /// The options about scheduling and caches of prompts have no effect.
  explicit Network(const std::filesystem::path& folder, const EngineOptions& options = {},
                   const Report& on_progress = {});
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  const NetworkShape& shape() const;
  const Placeholders& placeholders() const;
  /// What loading could not do, and went on without.
  const std::vector<std::string>& notices() const;

  /// Replaces the KV cache with an empty one. `block_size` is a multiple of 16. Blocks take memory once written.
  void allocate_cache(int blocks, int block_size);
  /// With so many slots for the states of recurrent layers, in place of one.
  void allocate_cache(int blocks, int block_size, int states);

  /// Writes the batch's keys and values, and gives the wanted rows' hidden states, after the final norm.
  std::vector<float> forward(const ForwardBatch& batch);

  /// Gives a row of logits for each row of hidden states.
  std::vector<float> compute_logits(std::span<const float> hidden);

  // These take what transformers' processor gives. What `on_progress` throws ends the call.

  /// An image or a video, as rows of `pixel_values`.
  Features encode_frames(std::span<const float> patches, PatchGrid grid, const Report& on_progress = {});
  /// The bins of each frame, frame after frame, without padding.
  Features encode_sound(std::span<const float> mel, const Report& on_progress = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Chooses the tokens of one sequence, with the arithmetic and the random numbers that `Engine` uses.
class TokenSampler {
 public:
  /// An option left empty changes nothing. Those about when to stop are for the caller to apply.
  TokenSampler(const Sampling& sampling, std::span<const TokenId> prompt, int vocabulary);
  TokenSampler(TokenSampler&&) noexcept;
  TokenSampler& operator=(TokenSampler&&) noexcept;
  ~TokenSampler();

  /// Counts the token as generated. A logit of minus infinity rules its token out, and so does a clear bit in
  /// `allowed`, where the lowest bit of the first word is token 0.
  TokenId sample(std::span<const float> logits, std::span<const std::int32_t> allowed = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace foveal
