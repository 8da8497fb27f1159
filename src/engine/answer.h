#pragma once

#include <memory>
#include <span>

#include "base/units.h"
#include "engine/channel.h"
#include "engine/sampler.h"
#include "prompt/prompt.h"
#include "text/text_stream.h"
#include "text/tokenizer.h"

namespace foveal {

/// Turns one request's logits into tokens and text, decides when they end, and tells the reader.
class Answer {
 public:
  struct Terms {
    SamplingRules rules;
    std::uint64_t seed = 0;
    std::vector<TokenId> end_tokens;
    std::vector<std::string> stop_strings;
    std::optional<int> max_tokens;
    int context = 0;
    int logprobs = 0;
  };

  /// `since_submit` has been running since before the prompt was built.
  Answer(Terms terms, const Prompt& prompt, const Tokenizer& tokenizer, Stopwatch since_submit);

  const std::shared_ptr<Channel>& channel() const { return channel_; }
  const std::vector<TokenId>& tokens() const { return result_.token_ids; }
  Timings& timings() { return result_.timings; }
  bool ended() const { return ended_; }

  /// Overwrites the logits.
  void add_token(std::span<float> logits);
  void finish(FinishReason reason);
  void fail_with(std::exception_ptr failure);

 private:
  void record_logprobs(std::span<const float> logits);
  void record_time();
  void say(std::string text);
  void notice(std::string text);

  Terms terms_;
  const Tokenizer& tokenizer_;
  Stopwatch since_submit_;
  std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
  Sampler sampler_;
  TextStream text_;
  Result result_;
  bool ended_ = false;
};

}  // namespace foveal
