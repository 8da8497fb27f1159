#include "engine/model_runner.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace foveal {

ModelRunner::ModelRunner(Executor& executor, CacheSize cache_size)
    : executor_(executor),
      model_(executor.model()),
      backend_(*executor.backend()),
      cache_(executor.make_cache(cache_size)) {}

std::vector<std::shared_ptr<Encoding>> ModelRunner::start_encodings(std::span<const MediaSpan> spans,
                                                                    const std::function<bool(int)>& may_join) {
  std::vector<Encoding::Input> inputs;
  inputs.push_back({spans[0].cut(), spans[0].tokens});
  int room = model_.ample_tokens(inputs[0].values) - spans[0].tokens;
  for (int next = 1; next < std::ssize(spans) && spans[next].tokens <= room && may_join(next); ++next) {
    inputs.push_back({spans[next].cut(), spans[next].tokens});
    room -= spans[next].tokens;
  }
  return Encoding::start(model_, std::move(inputs));
}

void ModelRunner::encode_slice(Encoding& encoding) {
  encoding.advance();
  backend_.wait();
}

std::span<float> ModelRunner::download(Tensor values, std::vector<float>& to) {
  // If it shrank, each wider step would clear it again.
  if (to.size() < values.size()) to.resize(values.size());
  const std::span<float> used = std::span(to).first(values.size());
  backend_.download(values, used);
  return used;
}

std::span<float> ModelRunner::forward(const Batch& batch) {
  return download(executor_.forward_to_logits(batch, *cache_), logits_);
}

std::span<float> ModelRunner::forward_to_hidden(const Batch& batch) {
  return download(executor_.forward(batch, *cache_), hidden_);
}

std::span<float> ModelRunner::compute_logits(std::span<const float> hidden) {
  return hidden.empty() ? std::span<float>() : download(executor_.compute_logits(hidden), logits_);
}

std::span<float> ModelRunner::forward_keeping_hidden(Batch& batch) {
  const std::vector<int> with_logits = std::exchange(batch.wanted_rows, std::vector<int>(batch.rows()));
  std::iota(batch.wanted_rows.begin(), batch.wanted_rows.end(), 0);
  const std::span<const float> hidden = forward_to_hidden(batch);
  std::vector<float> chosen;
  for (const int row : with_logits)
    std::ranges::copy(hidden.subspan(row * width(), width()), std::back_inserter(chosen));
  return compute_logits(chosen);
}

}  // namespace foveal
