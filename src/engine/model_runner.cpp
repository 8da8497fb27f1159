#include "engine/model_runner.h"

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

std::span<float> ModelRunner::forward(const Batch& batch) {
  const Tensor logits = executor_.forward_to_logits(batch, *cache_);
  logits_.resize(logits.size());
  backend_.download(logits, logits_);
  return logits_;
}

}  // namespace foveal
