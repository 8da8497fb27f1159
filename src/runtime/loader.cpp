#include "runtime/loader.h"

#include <algorithm>
#include <deque>

#include "checkpoint/orbax/locate.h"
#include "checkpoint/orbax/orbax.h"
#include "checkpoint/packed_cache.h"
#include "checkpoint/safetensors.h"
#include "foveal/packed.h"
#include "nn/parameter_counts.h"

namespace foveal {
namespace {

/// Gives a model its matrices: from the cache, or empty at first and then filled in the order that suits the
/// checkpoint.
class MatrixLoader {
 public:
  MatrixLoader(Backend& backend, PackedCache* cache, std::int64_t weights, std::function<void(double)> on_progress)
      : backend_(backend), cache_(cache), weights_(weights), on_progress_(std::move(on_progress)) {}

  std::unique_ptr<Matrix> take(const std::string& name, const MatrixSource& source) {
    if (std::unique_ptr<Matrix> restored = cache_ != nullptr ? cache_->restore_next(name, source) : nullptr) {
      count(source);
      return restored;
    }
    std::unique_ptr<Matrix> matrix = backend_.reserve(source);
    if (cache_ != nullptr) cache_->add(*matrix);
    for (int expert = 0; expert < source.experts; ++expert)
      unfilled_.push_back({matrix.get(), expert, source.expert(expert)});
    return matrix;
  }

  void fill_all() {
    std::ranges::stable_sort(unfilled_, {}, [](const Unfilled& next) { return next.source.parts.front().order; });
    for (; !unfilled_.empty(); unfilled_.pop_front()) {
      const Unfilled& next = unfilled_.front();
      backend_.fill(*next.matrix, next.expert, next.source);
      count(next.source);
    }
  }

 private:
  struct Unfilled {
    Matrix* matrix;
    int expert;
    MatrixSource source;
  };

  void count(const MatrixSource& source) {
    done_ += std::int64_t{source.rows()} * source.inputs();
    if (on_progress_) on_progress_(std::min(1.0, static_cast<double>(done_) / static_cast<double>(weights_)));
  }

  Backend& backend_;
  PackedCache* cache_;
  std::int64_t weights_;
  std::function<void(double)> on_progress_;
  std::int64_t done_ = 0;
  std::deque<Unfilled> unfilled_;
};

/// An Orbax checkpoint says nothing of its model, so a config that reads only a part of it is the wrong one.
void refuse_left_over(const Checkpoint& checkpoint, const ModelConfig& config) {
  const DecoderConfig& decoder = config.decoder;
  const bool is_omni = config.tower && config.tower->kind == TowerKind::kOmni;
  std::vector<std::string> beyond = {fmt::format("{}.layers.{}.input_layernorm", decoder.module, decoder.layers)};
  if (decoder.tied) beyond.push_back(decoder.head_module);
  if (const auto& tower = config.tower) {
    const char* module = is_omni ? "thinker.visual" : "model.visual";
    beyond.push_back(fmt::format("{}.blocks.{}.norm1", module, tower->layers));
    beyond.push_back(fmt::format("{}.merger_list.{}.ln_q", module, tower->deepstack_taps.size()));
  }
  if (config.audio) beyond.push_back(fmt::format("thinker.audio_tower.layers.{}.fc1", config.audio->layers));
  for (const std::string& module : beyond) {
    if (!checkpoint.shape(module + ".weight")) continue;
    refuse("{} has {}, which the model's config leaves no place for; name the model that it was made from",
           checkpoint.name(), checkpoint.stored_as(module + ".weight"));
  }
}

std::unique_ptr<Checkpoint> open_checkpoint(const std::filesystem::path& folder, const ModelConfig& config,
                                            const LoadOptions& options) {
  if (options.orbax.empty()) return std::make_unique<Safetensors>(folder);
  const std::filesystem::path found = orbax::locate(options.orbax);
  if (found != options.orbax) options.on_notice(fmt::format("the weights are those in {}", found.string()));
  auto checkpoint = std::make_unique<orbax::Orbax>(found);
  refuse_left_over(*checkpoint, config);
  return checkpoint;
}

/// Encoders are not divided, and only a rank that has them in its config loads them.
std::int64_t weights_of_one_rank(const ModelConfig& config, int ranks) {
  const Census census(config);
  const std::int64_t whole = census.tower_weights + census.router_weights;
  return whole + (census.matrix_weights() - whole) / ranks;
}

}  // namespace

std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const LoadOptions& options, Communicator& ranks) {
  const std::unique_ptr<Checkpoint> checkpoint = open_checkpoint(folder, config, options);
  const Shard shard{ranks.rank(), ranks.size()};
  std::optional<PackedCache> cache;
  std::optional<Packing> packing = backend.packing();
  if (packing && options.cache_weights && !packed_cache_folder().empty()) {
    if (shard.ranks > 1) packing->name += fmt::format("-{}of{}", shard.rank + 1, shard.ranks);
    cache.emplace(checkpoint->name(), checkpoint->fingerprint(), backend, *packing, options.threads);
  }

  MatrixLoader matrices(backend, cache ? &*cache : nullptr, weights_of_one_rank(config, shard.ranks),
                        options.on_progress);
  const Packer packer = std::bind_front(&MatrixLoader::take, &matrices);
  auto model = std::make_unique<Model>(config, Weights(*checkpoint, backend, packer, shard), ranks);
  matrices.fill_all();
  if (const std::optional<std::string> notice = cache ? cache->save() : std::nullopt) options.on_notice(*notice);
  return model;
}

}  // namespace foveal
