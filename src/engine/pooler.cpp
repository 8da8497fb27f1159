#include "engine/pooler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "engine/sampling/sampler.h"
#include "runtime/loader.h"
#include "runtime/retrieval_config.h"

namespace foveal {
namespace {

double dot_product(std::span<const float> one, std::span<const float> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

}  // namespace

Pooler::Pooler(const ModelPlan& plan, const Tokenizer& tokenizer)
    : task_(plan.task), width_(plan.decoder().width), gives_logits_(plan.decoder().gives_logits) {
  if (task_ == Task::kGenerate && !tokenizer.closing_tokens().empty()) {
    refuse(
        "the tokenizer of {} has a post-processor that adds tokens after the text, as an embedder's does; use "
        "`task=embed`",
        plan.source->files().name());
  }
  if (task_ != Task::kRerank) return;
  const auto [yes, no] = read_score_tokens(plan.source->files(), tokenizer);
  yes_less_no_ = read_head_row(plan, yes);
  if (no) std::ranges::transform(yes_less_no_, read_head_row(plan, *no), yes_less_no_.begin(), std::minus());
}

void Pooler::check(const Request& request) const {
  if (!request.retrieval) {
    if (task_ == Task::kEmbed)
      refuse("this model makes embeddings, and generates no text; ask it to embed, or use another");
    if (!gives_logits_) refuse("this file can only rerank, and generates no text; ask it to rerank, or use another");
    return;
  }
  if (request.retrieval->max_tokens.value_or(1) < 1) refuse("a passage's max_tokens must be 1 or more");
  const auto* embed = std::get_if<Embed>(&request.retrieval->task);
  if (embed == nullptr && task_ != Task::kRerank) {
    refuse(
        "this model is not marked as a reranker; use one such as Qwen/Qwen3-Reranker-0.6B, or `task=rerank` if it is "
        "one");
  }
  if (embed != nullptr && task_ != Task::kEmbed) {
    refuse(
        "this model is not marked as an embedder; use one such as Qwen/Qwen3-Embedding-0.6B, or `task=embed` if it is "
        "one");
  }
  if (embed != nullptr && (embed->dimensions < 0 || embed->dimensions > width_)) {
    refuse("`dimensions` is {}, but this model's embeddings have {}; lower it", embed->dimensions, width_);
  }
}

void Pooler::pool(std::span<const float> hidden, int dimensions, Result& result) const {
  check_finite(hidden);
  if (task_ == Task::kRerank) {
    result.score = static_cast<float>(1 / (1 + std::exp(-dot_product(hidden, yes_less_no_))));
    return;
  }
  constexpr double kLeastLength = 1e-12;
  const std::span<const float> kept = dimensions > 0 ? hidden.first(dimensions) : hidden;
  const double length = std::max(std::sqrt(dot_product(kept, kept)), kLeastLength);
  for (const float value : kept) result.embedding.push_back(static_cast<float>(value / length));
}

}  // namespace foveal
