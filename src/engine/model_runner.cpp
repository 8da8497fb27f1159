#include "engine/model_runner.h"

namespace foveal {

ModelRunner::ModelRunner(Model& model, Backend& backend, Team& team, int blocks, int block_size)
    : model_(model), backend_(backend), team_(team), kv_cache_(team.make_kv_cache(model, blocks * block_size)) {}

std::shared_ptr<Encoding> ModelRunner::start_encoding(const MediaSpan& span) {
  return std::make_shared<Encoding>(model_, backend_, span.cut(), span.tokens);
}

void ModelRunner::encode_slice(Encoding& encoding) {
  encoding.advance();
  backend_.wait();
}

std::span<float> ModelRunner::forward(const Batch& batch) {
  const Tensor logits = team_.forward_to_logits(model_, batch, *kv_cache_);
  logits_.resize(logits.size());
  backend_.download(logits, logits_);
  return logits_;
}

}  // namespace foveal
