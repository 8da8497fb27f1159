#pragma once

#include <memory>
#include <span>

#include "base/units.h"
#include "engine/channel.h"
#include "engine/output/loop_watch.h"
#include "engine/sampling/constraint.h"
#include "engine/sampling/sampler.h"
#include "text/reply_parser.h"
#include "text/text_stream.h"

namespace foveal {

/// Turns one request's logits into tokens and text, decides when they end, and tells the reader.
class Answer {
 public:
  struct Terms {
    SamplingParams rules;
    std::uint64_t seed = 0;
    std::vector<TokenId> end_tokens;
    std::vector<std::string> stop_strings;
    std::optional<int> max_tokens;
    int context = 0;
    int logprobs = 0;
    bool scores = false;
    bool echo = false;
    ReplyParser::Expects expects;
    std::optional<TokenId> banned;
    bool stop_loops = false;
  };

  /// `since_submit` has been running since before the prompt was built. `constraint` may be null.
  Answer(Terms terms, std::unique_ptr<Constraint> constraint, const Prompt& prompt, const Tokenizer& tokenizer,
         Stopwatch since_submit);

  const std::shared_ptr<Channel>& channel() const { return channel_; }
  const std::vector<TokenId>& tokens() const { return result_.token_ids; }
  Timings& timings() { return result_.timings; }
  void set_cached_tokens(int tokens) { result_.cached_tokens = tokens; }
  bool scores_prompt() const { return terms_.scores && terms_.echo; }
  bool ended() const { return ended_; }

  /// Takes the logits that came before a token of the prompt.
  void score_prompt_token(TokenId token, std::span<const float> logits);
  /// Overwrites the logits.
  void add_token(std::span<float> logits);
  void finish(FinishReason reason);
  void fail_with(std::exception_ptr failure);

 private:
  void echo(const std::vector<TokenId>& prompt);
  void take_bytes(std::string_view bytes, bool is_end);
  TokenId choose(std::span<float> logits);
  TokenScore score_of(TokenId token, std::span<const float> logits) const;
  std::optional<FinishReason> reason_to_end();
  void record_time();
  void send_news();
  void notice(std::string text);

  Terms terms_;
  std::unique_ptr<Constraint> constraint_;
  const Tokenizer& tokenizer_;
  Stopwatch since_submit_;
  std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
  Sampler sampler_;
  TextStream characters_{std::vector<std::string>()};
  ReplyParser parser_;
  TextStream text_;
  LoopWatch loops_;
  Text news_;
  std::vector<float> raw_logits_;
  Result result_;
  bool ended_ = false;
};

}  // namespace foveal
