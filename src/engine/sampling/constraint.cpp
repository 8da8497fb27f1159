#include "engine/sampling/constraint.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace foveal {

const schema::TokenIndex& ConstraintVocabulary::index() {
  std::call_once(once_, [&] { index_ = std::make_unique<schema::TokenIndex>(tokenizer, logits_); });
  return *index_;
}

Constraint::Constraint(std::shared_ptr<const AnswerGrammar> grammar, ConstraintVocabulary& vocabulary,
                       Reasoning reasoning, std::vector<TokenId> end_tokens)
    : grammar_(std::move(grammar)),
      tokenizer_(vocabulary.tokenizer),
      index_(vocabulary.index()),
      end_tokens_(std::move(end_tokens)),
      reasoning_end_(tokenizer_.find_added(grammar_->format.reasoning.end)),
      call_start_(tokenizer_.find_added(grammar_->format.tool_call.start)),
      matcher_(grammar_->rules) {
  if (reasoning_end_ && reasoning == Reasoning::kMayOpen)
    reasoning_start_ = tokenizer_.find_added(grammar_->format.reasoning.start);
  if (reasoning_start_ >= index_.logits()) reasoning_start_.reset();
  if (reasoning_end_ && reasoning == Reasoning::kOpen) {
    phase_ = kReasoning;
  } else if (!grammar_->is_for_chosen_calls) {
    bind(grammar_->rule);
  }
}

void Constraint::bind(schema::RuleId rule) {
  phase_ = kBound;
  state_ = matcher_.start(rule);
}

bool Constraint::is_unfinished() const {
  return phase_ == kBound ? !matcher_.may_end(state_) : !grammar_->is_for_chosen_calls;
}

void Constraint::prepare_matcher(int most_states) {
  constexpr int kMostMasks = 256;
  if (matcher_.states() > most_states || std::ssize(masks_) > kMostMasks) {
    state_ = matcher_.forget_all_but(state_);
    masks_.clear();
  }
  matcher_.renew_work();
}

std::string Constraint::forced_text(int most_bytes) {
  constexpr int kMostStates = 256;
  std::string text;
  if (phase_ != kBound) return text;
  prepare_matcher(kMostStates);
  for (auto state = state_; std::ssize(text) < most_bytes && !matcher_.may_end(state);) {
    std::string ways;
    for (int byte = 0; byte < 256 && ways.size() < 2; ++byte) {
      if (matcher_.next(state, byte) != schema::Matcher::kStuck) ways += static_cast<char>(byte);
    }
    if (ways.size() != 1) break;
    text += ways;
    state = matcher_.next(state, ways);
  }
  return text;
}

const std::vector<bool>& Constraint::allowed() {
  constexpr int kMostStates = 4096;
  prepare_matcher(kMostStates);
  std::vector<bool>& tokens = masks_[state_];
  if (!tokens.empty()) return tokens;
  tokens = index_.allowed(matcher_, state_);
  for (const TokenId end : end_tokens_) tokens[end] = matcher_.may_end(state_);
  if (std::ranges::find(tokens, true) == tokens.end()) refuse("the model has no token for what the schema needs next");
  return tokens;
}

void Constraint::mask(std::span<float> logits) {
  if (phase_ == kReasoning && is_unfinished()) {
    for (const TokenId end : end_tokens_) logits[end] = -INFINITY;
  }
  if (phase_ != kBound) return;
  const float opening = reasoning_start_ ? logits[*reasoning_start_] : 0;
  auto is_allowed = allowed().begin();
  for (float& logit : logits) logit = *is_allowed++ ? logit : -INFINITY;
  if (reasoning_start_) logits[*reasoning_start_] = opening;
}

void Constraint::accept(TokenId token) {
  if (token == std::exchange(reasoning_start_, std::nullopt)) {
    phase_ = kReasoning;
  } else if (phase_ == kReasoning) {
    if (token != reasoning_end_) return;
    grammar_->is_for_chosen_calls ? void(phase_ = kFree) : bind(grammar_->rule_after_reasoning);
  } else if (phase_ == kFree) {
    if (token == call_start_) bind(grammar_->rule);
  } else {
    state_ = matcher_.next(state_, tokenizer_.bytes(token));
    if (!grammar_->ends_with_rule && matcher_.may_end(state_)) phase_ = kFree;
  }
}

}  // namespace foveal
