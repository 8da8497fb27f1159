#include "runtime/loader.h"

#include <algorithm>
#include <deque>

#include "checkpoint/packed_cache.h"
#include "foveal/packed.h"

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

AliasedCheckpoint open_tensors(const ModelPlan& plan, std::vector<std::string>& notices) {
  TensorNames names = plan.family->tensor_names;
  names.is_head_tied = plan.decoder().tied;
  return plan.source->open_tensors(names, notices);
}

/// As in transformers, either of a tied pair stands for both, and a checkpoint that holds both is not tied after all.
/// Merging an adapter that trained one of them leaves such a checkpoint.
void settle_tied_pair(const ModelSource& source, const Checkpoint& checkpoint, DecoderConfig& decoder) {
  if (!decoder.tied) return;
  const bool may_hold_both = source.has_own_config() || !source.adapter().empty();
  if (!may_hold_both || !checkpoint.shape(decoder.head_module + ".weight")) {
    decoder.head_module = decoder.embedding_module;
  } else if (!checkpoint.shape(decoder.embedding_module + ".weight")) {
    decoder.embedding_module = decoder.head_module;
  }
}

/// The tensors of these modules that have not been read.
std::vector<std::string> unread_in(const std::vector<std::string>& modules, const AliasedCheckpoint& checkpoint) {
  std::vector<std::string> unread = checkpoint.unread({});
  std::erase_if(unread, [&](const std::string& name) {
    return std::ranges::none_of(modules, [&](const std::string& module) { return name.starts_with(module + "."); });
  });
  return unread;
}

void report_unread(const ModelPlan& plan, const AliasedCheckpoint& checkpoint, const std::vector<std::string>& unread,
                   std::vector<std::string>& notices) {
  if (unread.empty()) return;
  const std::string first = checkpoint.stored_as(unread.front());
  if (!plan.source->has_own_config()) {
    refuse("{} has {}, which the model's config leaves no place for; name the model that it was made from",
           checkpoint.name(), first);
  }
  const std::string which = unread.size() == 1 ? first : fmt::format("{} and {} more", first, unread.size() - 1);
  notices.push_back(fmt::format("{} has tensors that its config leaves no place for, which are not used: {}",
                                checkpoint.name(), which));
}

/// Some of a model's weights, which have a file of their own in the packed cache.
struct PackedPart {
  std::string suffix;  ///< Of that file's name.
  std::int64_t weights = 0;
  Shard shard;
};

/// `build` makes the part, whose matrices are filled afterwards, and gives the place for the files that it rests on.
void load_part(const ModelPlan& plan, const AliasedCheckpoint& checkpoint, Backend& backend, const PackedPart& part,
               const LoadOptions& options, std::vector<std::string>& notices,
               const std::function<WeightFiles&(const Weights&)>& build) {
  std::optional<PackedCache> cache;
  std::optional<Packing> packing = backend.packing();
  if (packing && options.cache_weights && !packed_cache_folder().empty()) {
    packing->name += part.suffix;
    cache.emplace(checkpoint.name(), plan.source->adapter(), checkpoint.fingerprint(), backend, *packing);
  }

  MatrixLoader matrices(backend, cache ? &*cache : nullptr, part.weights, options.on_progress);
  const Packer packer = std::bind_front(&MatrixLoader::take, &matrices);
  WeightFiles& files = build(Weights(checkpoint, backend, packer, part.shard));
  matrices.fill_all();
  files.watch(checkpoint.mapped_files());
  files.check();

  if (std::optional<std::string> notice = cache ? cache->save() : std::nullopt) notices.push_back(*std::move(notice));
  if (cache) files.watch(cache->files_in_use());
}

}  // namespace

std::unique_ptr<Model> load_model(const ModelPlan& plan, Backend& backend, Communicator& ranks,
                                  const LoadOptions& options, std::vector<std::string>& notices) {
  const AliasedCheckpoint checkpoint = open_tensors(plan, notices);
  const Shard shard{ranks.rank(), ranks.size()};
  ModelConfig config = shard.rank == 0 ? plan.model() : ModelConfig{.decoder = plan.decoder()};
  settle_tied_pair(*plan.source, checkpoint, config.decoder);
  if (config.decoder.is_draft_head && !checkpoint.shape(config.decoder.module + ".fc.weight")) {
    refuse("{} was saved without the draft head that `draft=mtp` needs; use `draft=auto`", checkpoint.name());
  }

  const std::int64_t undivided = plan.parameters.undivided();
  PackedPart part{.weights = undivided + (plan.parameters.in_matrices() - undivided) / shard.ranks, .shard = shard};
  if (shard.ranks > 1) part.suffix += fmt::format("-{}of{}", shard.rank + 1, shard.ranks);
  if (config.decoder.is_draft_head) part.suffix += "-mtp";
  if (!config.decoder.gives_logits) part.suffix += "-embed";

  std::unique_ptr<Model> model;
  load_part(plan, checkpoint, backend, part, options, notices, [&](const Weights& weights) -> WeightFiles& {
    model = std::make_unique<Model>(config, weights, ranks);
    if (shard.rank == 0) {
      report_unread(plan, checkpoint,
                    config.decoder.is_draft_head ? unread_in({config.decoder.module}, checkpoint)
                                                 : checkpoint.unread(plan.skipped_modules),
                    notices);
    }
    return model->files();
  });
  return model;
}

std::unique_ptr<Voice> load_voice(const ModelPlan& plan, const VoicePlan& voice, Backend& backend,
                                  const LoadOptions& options, std::vector<std::string>& notices) {
  std::vector<std::string> said_in_loading;
  const AliasedCheckpoint checkpoint = open_tensors(plan, said_in_loading);
  if (unread_in(voice.config.modules, checkpoint).empty()) {
    refuse("{} was saved without its talker, so it cannot speak; use weights that have one", checkpoint.name());
  }
  DecoderConfig decoder = plan.decoder();
  settle_tied_pair(*plan.source, checkpoint, decoder);

  std::unique_ptr<Voice> loaded;
  const PackedPart part{.suffix = "-voice", .weights = voice.parameters.in_matrices()};
  load_part(plan, checkpoint, backend, part, options, notices, [&](const Weights& weights) -> WeightFiles& {
    loaded = voice.config.load(weights, decoder);
    report_unread(plan, checkpoint, unread_in(voice.config.modules, checkpoint), notices);
    return loaded->files;
  });
  return loaded;
}

std::vector<float> read_head_row(const ModelPlan& plan, TokenId token) {
  std::vector<std::string> said_in_loading;
  const AliasedCheckpoint checkpoint = open_tensors(plan, said_in_loading);
  DecoderConfig decoder = plan.decoder();
  settle_tied_pair(*plan.source, checkpoint, decoder);
  if (plan.source->has_only_scores()) {
    decoder.head_module = kScoreModule;
    decoder.vocabulary = 2;
  }
  if (token < 0 || token >= decoder.vocabulary) refuse("{} has no token {} to score with", checkpoint.name(), token);
  const std::string head = decoder.head_module + ".weight";
  checkpoint.expect(head, {decoder.vocabulary, decoder.width});
  return checkpoint.read(head, {token, 1, 0, decoder.width}).to_floats();
}

}  // namespace foveal
