#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "engine/sampling/answer_grammar.h"
#include "prompt/prompt.h"
#include "text/schema/token_index.h"

namespace foveal {

/// A model's tokens, for all constraints. Safe from several threads.
class ConstraintVocabulary {
 public:
  ConstraintVocabulary(const Tokenizer& model_tokenizer, int logits) : tokenizer(model_tokenizer), logits_(logits) {}

  /// Built at its first use.
  const schema::TokenIndex& index();

  const Tokenizer& tokenizer;

 private:
  int logits_;
  std::once_flag once_;
  std::unique_ptr<schema::TokenIndex> index_;
};

/// Keeps one answer to its grammar, which starts after any reasoning.
class Constraint {
 public:
  Constraint(std::shared_ptr<const AnswerGrammar> grammar, ConstraintVocabulary& vocabulary, Reasoning reasoning,
             std::vector<TokenId> end_tokens);

  /// Sets the logits of the tokens that cannot come next to minus infinity.
  void mask(std::span<float> logits);
  void accept(TokenId token);

  /// The next bytes, as far as the grammar leaves no choice about them.
  std::string forced_text(int most_bytes);

  /// Whether nothing can follow.
  bool is_over() const { return phase_ == kBound && grammar_->ends_with_rule && matcher_.must_end(state_); }
  bool is_unfinished() const;

 private:
  enum Phase { kReasoning, kFree, kBound };

  void bind(schema::RuleId rule);
  /// Keeps the matcher's memory bounded, and allows it the work for one more token.
  void prepare_matcher(int most_states);
  const std::vector<bool>& allowed();

  std::shared_ptr<const AnswerGrammar> grammar_;
  const Tokenizer& tokenizer_;
  const schema::TokenIndex& index_;
  std::vector<TokenId> end_tokens_;
  std::optional<TokenId> reasoning_start_;  ///< While it may come.
  std::optional<TokenId> reasoning_end_;
  std::optional<TokenId> call_start_;
  schema::Matcher matcher_;
  schema::Matcher::State state_ = schema::Matcher::kStuck;
  Phase phase_ = kFree;
  std::map<schema::Matcher::State, std::vector<bool>> masks_;
};

}  // namespace foveal
