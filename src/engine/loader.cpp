#include "engine/loader.h"

#include <algorithm>
#include <deque>

#include "checkpoint/packed_cache.h"
#include "checkpoint/safetensors.h"
#include "foveal/packed.h"
#include "models/census.h"
#include "parallel/solo.h"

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
    if (on_progress_) on_progress_(static_cast<double>(done_) / static_cast<double>(weights_));
  }

  Backend& backend_;
  PackedCache* cache_;
  std::int64_t weights_;
  std::function<void(double)> on_progress_;
  std::int64_t done_ = 0;
  std::deque<Unfilled> unfilled_;
};

}  // namespace

std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const LoadOptions& options) {
  const Safetensors checkpoint(folder);
  std::optional<PackedCache> cache;
  const std::optional<Packing> packing = backend.packing();
  if (packing && options.cache_weights && !packed_cache_folder().empty()) {
    cache.emplace(folder, checkpoint.fingerprint(), backend, *packing, options.threads);
  }

  MatrixLoader matrices(backend, cache ? &*cache : nullptr, Census(config).matrix_weights(), options.on_progress);
  const Packer packer = std::bind_front(&MatrixLoader::take, &matrices);
  auto model = std::make_unique<Model>(config, Weights(checkpoint, backend, packer), solo());
  matrices.fill_all();
  if (const std::optional<std::string> notice = cache ? cache->save() : std::nullopt) options.on_notice(*notice);
  return model;
}

}  // namespace foveal
