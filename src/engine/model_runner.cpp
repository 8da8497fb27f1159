#include "engine/model_runner.h"

namespace foveal {

ModelRunner::ModelRunner(Executor& executor, CacheSize cache_size)
    : executor_(executor),
      model_(executor.model()),
      backend_(*executor.backend()),
      cache_(executor.make_cache(cache_size)) {}

std::shared_ptr<Encoding> ModelRunner::start_encoding(const MediaSpan& span) {
  return std::make_shared<Encoding>(model_, backend_, span.cut(), span.tokens);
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
