#include "foveal/network.h"

#include <algorithm>
#include <mutex>

#include "nn/buffer.h"
#include "runtime/memory_plan.h"
#include "runtime/model_level/checks.h"
#include "runtime/ranks/executor.h"

namespace foveal {
namespace {

NetworkShape shape_of(const ModelPlan& plan, EngineOptions options) {
  const std::int64_t memory = memory_of_all_ranks(options);
  const int context = fit_context(plan, options, memory);
  options.kv_contexts = std::numeric_limits<int>::max();
  return {.width = plan.decoder().width,
          .vocabulary = plan.decoder().vocabulary,
          .context = plan.decoder().context,
          .patch_values = plan.model().vision ? plan.architecture.inputs.patch_values : 0,
          .mel_bins = plan.model().audio ? plan.architecture.inputs.mel_bins : 0,
          .kv_bytes_per_token = kv_bytes_of_all_ranks(plan, options),
          .kv_tokens_that_fit = fit_kv_cache(plan, options, context, memory),
          .state_bytes = state_bytes(plan, options.tensor_parallel),
          .states_that_fit = fit_states(plan, options, memory)};
}

}  // namespace

struct Features::Rows {
  std::shared_ptr<Backend> backend;  ///< It must outlive its memory.
  Buffer buffer;
};

int Features::tokens() const { return rows_ ? rows_->buffer.tensor().rows : 0; }

struct Network::Parts {
  Parts(const std::filesystem::path& folder, const EngineOptions& options, const Report& on_progress)
      : plan(folder, options), shape(shape_of(plan, options)), executor(plan, options, on_progress) {}

  void lay_out(const ForwardBatch& given) {
    const std::size_t rows = given.tokens.size();
    batch.clear();
    batch.tokens = given.tokens;
    batch.wanted_rows = given.wanted_rows;
    for (std::size_t row = 0; row < rows; ++row) {
      batch.positions.push_back({given.positions[row], given.positions[rows + row], given.positions[2 * rows + row]});
    }
    const Paging paging{.block_size = batch.block_size};
    for (const auto& [count, cached, table, state] : given.sequences) {
      const SequenceRows sequence{static_cast<int>(batch.slots.size()), count, cached + count, table};
      for (int token = cached; token < sequence.length; ++token) batch.slots.push_back(paging.slot(sequence, token));
      batch.sequences.push_back(sequence);
      if (shape.state_bytes > 0)
        batch.state_runs.push_back({sequence.first_row, count, cached > 0 ? state : StateRun::kEmpty, state});
    }
    for (const auto& [features, first_feature, first_row, count] : given.splices) {
      if (features.rows_->backend != executor.backend()) refuse("splices has features that another network encoded");
      batch.media.push_back({first_row, features.rows_->buffer.tensor().slice_rows(first_feature, count)});
    }
  }

  /// Runs an encoder on each piece of `piece_tokens`. The last may have fewer. Other calls get turns between slices.
  Features encode(int tokens, int width, int piece_tokens, const std::function<EncoderInput(int)>& cut,
                  const Report& on_progress) {
    std::unique_lock turn(mutex);
    Features features(
        std::make_shared<const Features::Rows>(executor.backend(), Buffer(*executor.backend(), tokens, width)));
    for (int first = 0; first < tokens; first += piece_tokens) {
      const Tensor out = features.rows_->buffer.tensor().slice_rows(first, std::min(piece_tokens, tokens - first));
      for (Job job = executor.model().encode(cut(first / piece_tokens), out); !job.done(); turn.lock()) {
        job.advance();
        turn.unlock();
        if (on_progress) on_progress((first + job.progress() * out.rows) / tokens);
      }
    }
    return features;
  }

  ModelPlan plan;
  NetworkShape shape;
  Executor executor;

  std::mutex mutex;
  std::unique_ptr<ModelCache> cache;
  std::vector<int> tokens_in_states;
  Batch batch;
};

Network::Network(const std::filesystem::path& folder, const EngineOptions& options, const Report& on_progress)
    : parts_(std::make_unique<Parts>(folder, options, on_progress)) {}

Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

const NetworkShape& Network::shape() const { return parts_->shape; }
const Placeholders& Network::placeholders() const { return parts_->plan.architecture.inputs.placeholders; }
const std::vector<std::string>& Network::notices() const { return parts_->executor.notices(); }

void Network::allocate_cache(int blocks, int block_size) { allocate_cache(blocks, block_size, 1); }

void Network::allocate_cache(int blocks, int block_size, int states) {
  if (shape().state_bytes > 0 && (states < 1 || states > shape().states_that_fit)) {
    refuse("states is {}, but must be from 1 to the {} that fit in memory", states, shape().states_that_fit);
  }
  if (block_size < 1 || block_size % kBlockUnit != 0) {
    refuse("block_size is {}, but must be a multiple of {}", block_size, kBlockUnit);
  }
  if (const int most = shape().kv_tokens_that_fit / block_size; blocks < 1 || blocks > most) {
    refuse("blocks is {}, but must be from 1 to the {} of this size that fit in memory", blocks, most);
  }
  Parts& parts = *parts_;
  const std::scoped_lock turn(parts.mutex);
  parts.cache.reset();
  parts.cache = parts.executor.make_cache({blocks * block_size, states});
  parts.tokens_in_states.assign(shape().state_bytes > 0 ? states : 0, 0);
  parts.batch.block_size = block_size;
}

std::vector<float> Network::forward(const ForwardBatch& batch) {
  Parts& parts = *parts_;
  const std::scoped_lock turn(parts.mutex);
  if (!parts.cache) refuse("there is no KV cache; call allocate_cache first");
  const int block_size = parts.batch.block_size;
  check_batch(batch, shape().vocabulary, parts.cache->kv->shape.slots / block_size, block_size);
  if (shape().state_bytes > 0) check_states(batch, parts.tokens_in_states);
  parts.lay_out(batch);
  for (const BatchSequence& sequence : batch.sequences) {
    if (shape().state_bytes > 0) parts.tokens_in_states[sequence.state] = sequence.cached + sequence.rows;
  }
  const Tensor hidden = parts.executor.forward(parts.batch, *parts.cache);
  std::vector<float> values(hidden.size());
  parts.executor.backend()->download(hidden, values);
  return values;
}

std::vector<float> Network::compute_logits(std::span<const float> hidden) {
  constexpr std::size_t kRowsAtOnce = 128;
  const std::size_t width = shape().width;
  const std::size_t vocabulary = shape().vocabulary;
  if (hidden.size() % width != 0) refuse("hidden has {} values, but must have rows of {}", hidden.size(), width);
  check_values("hidden", hidden);
  Parts& parts = *parts_;
  std::vector<float> values(hidden.size() / width * vocabulary);
  for (std::size_t first = 0; first < hidden.size() / width; first += kRowsAtOnce) {
    const std::scoped_lock turn(parts.mutex);
    const std::size_t rows = std::min(kRowsAtOnce, hidden.size() / width - first);
    const Tensor logits = parts.executor.compute_logits(hidden.subspan(first * width, rows * width));
    parts.executor.backend()->download(logits, std::span(values).subspan(first * vocabulary, logits.size()));
  }
  return values;
}

Features Network::encode_frames(std::span<const float> patches, PatchGrid grid, const Report& on_progress) {
  if (shape().patch_values == 0)
    refuse("patches cannot be encoded, as this model has no tower that takes a grid of them");
  const int tokens = static_cast<int>(tokens_of(grid, placeholders().merge, "grid").area());
  const std::size_t frame_values = std::size_t{1} * grid.rows * grid.columns * shape().patch_values;
  if (patches.size() != grid.frames * frame_values) {
    refuse("patches has {} values, but grid calls for {} rows of {}", patches.size(),
           std::int64_t{grid.frames} * grid.rows * grid.columns, shape().patch_values);
  }
  check_values("patches", patches);
  const auto cut = [&](int frame) {
    const std::span<const float> values = patches.subspan(frame * frame_values, frame_values);
    return Patches{grid.rows, grid.columns, {values.begin(), values.end()}};
  };
  return parts_->encode(grid.frames * tokens, parts_->executor.model().row_width(Patches()), tokens, cut, on_progress);
}

Features Network::encode_sound(std::span<const float> mel, const Report& on_progress) {
  const int bins = shape().mel_bins;
  if (bins == 0) refuse("mel cannot be encoded, as this model does not hear");
  if (mel.empty() || mel.size() % bins != 0 || mel.size() > std::numeric_limits<int>::max()) {
    refuse("mel has {} values, but must have 1 frame or more of {} bins, and under 2^31 in all", mel.size(), bins);
  }
  check_values("mel", mel);
  const SoundWindows& windows = parts_->plan.architecture.inputs.sound_windows;
  const auto cut = [&](int window) { return windows.cut(mel, bins, window); };
  return parts_->encode(windows.tokens_of(static_cast<int>(mel.size()) / bins), shape().width, windows.window_tokens(),
                        cut, on_progress);
}

}  // namespace foveal
