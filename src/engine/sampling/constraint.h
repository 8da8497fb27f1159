#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "engine/generation_params.h"
#include "engine/sampling/answer_grammar.h"
#include "prompt/prompt.h"
#include "text/detokenizer.h"
#include "text/schema/token_index.h"

namespace foveal {

/// A model's tokens, for all constraints. Safe from several threads.
class ConstraintVocabulary {
 public:
  ConstraintVocabulary(const Tokenizer& model_tokenizer, int logits) : tokenizer(model_tokenizer), logits_(logits) {}

  /// Built at its first use.
  const schema::TokenIndex& index();

  /// The tokens in which more follows this character.
  const std::vector<TokenId>& going_on_after(char character);

  const Tokenizer& tokenizer;

 private:
  int logits_;
  std::once_flag once_;
  std::unique_ptr<schema::TokenIndex> index_;
  std::mutex mutex_;
  std::map<char, std::vector<TokenId>> going_on_after_;
};

/// Keeps one answer to its grammar, which starts after any reasoning. It finds tags in the text, as the
/// `OutputParser` does, so it makes no difference whether the model spells one out or uses its token.
class Constraint {
 public:
  Constraint(std::shared_ptr<const AnswerGrammar> grammar, ConstraintVocabulary& vocabulary, Reasoning reasoning,
             const GenerationParams& params);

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
  /// The tag that ends this phase, unless it is bound.
  std::string_view awaited_tag() const;
  /// The rule that holds after that tag.
  std::optional<schema::RuleId> rule_after_tag() const;
  /// Where the tag ends in these bytes, if they complete it.
  std::optional<std::size_t> end_of_tag(std::string_view bytes) const;
  void forbid_overruns(std::span<float> logits);
  void follow(std::string_view bytes);
  /// Keeps the matcher's memory bounded, and allows it the work for one more token.
  void prepare_matcher(int most_states);
  const std::vector<bool>& allowed();

  std::shared_ptr<const AnswerGrammar> grammar_;
  const Tokenizer& tokenizer_;
  Detokenizer detokenizer_;
  const schema::TokenIndex& index_;
  std::vector<TokenId> end_tokens_;
  std::optional<TokenId> reasoning_start_;  ///< While it may come.
  ConstraintVocabulary& vocabulary_;
  std::string tag_so_far_;  ///< The end of the text, if that is the start of the awaited tag.
  schema::Matcher matcher_;
  schema::Matcher::State state_ = schema::Matcher::kStuck;
  Phase phase_ = kFree;
  std::map<schema::Matcher::State, std::vector<bool>> masks_;
};

}  // namespace foveal
