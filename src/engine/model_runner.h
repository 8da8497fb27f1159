#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/state/encoding.h"
#include "prompt/prompt.h"
#include "runtime/ranks/executor.h"

namespace foveal {

/// Runs the model for the engine, and owns its cache. It knows nothing of requests.
class ModelRunner {
 public:
  ModelRunner(Executor& executor, CacheSize cache_size);

  Backend& backend() { return backend_; }
  ThreadPool& pool() { return backend_.pool(); }

  /// The number of logits in a row.
  std::size_t vocabulary() const { return model_.config().decoder.vocabulary; }
  std::size_t width() const { return model_.config().decoder.width; }

  /// Cuts the patches or frames of the first span, and of as many more as are best encoded with it. It gives an
  /// encoding for each of those, and computes nothing yet. `may_join(index)` says whether a span can be among them.
  std::vector<std::shared_ptr<Encoding>> start_encodings(std::span<const MediaSpan> spans,
                                                         const std::function<bool(int)>& may_join);
  /// Returns once one more slice of the encoding is done.
  void encode_slice(Encoding& encoding);

  /// Gives the logits of the batch's wanted rows, end to end. They last until the next call.
  std::span<float> forward(const Batch& batch);
  /// The same, but it also keeps the hidden states of all the rows, for a draft head.
  std::span<float> forward_keeping_hidden(Batch& batch);
  /// Gives the hidden states of the wanted rows, and runs no output head.
  std::span<float> forward_to_hidden(const Batch& batch);
  std::span<float> compute_logits(std::span<const float> hidden);
  std::span<const float> hidden() const { return hidden_; }

 private:
  std::span<float> download(Tensor values, std::vector<float>& to);

  Executor& executor_;
  Model& model_;
  Backend& backend_;
  std::unique_ptr<ModelCache> cache_;
  std::vector<float> logits_;
  std::vector<float> hidden_;
};

}  // namespace foveal
