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

const std::vector<TokenId>& ConstraintVocabulary::going_on_after(char character) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = going_on_after_.try_emplace(character);
  for (TokenId token = 0; is_new && token < logits_; ++token) {
    const std::string_view bytes = tokenizer.bytes(token);
    if (!bytes.empty() && bytes.find(character) < bytes.size() - 1) entry->second.push_back(token);
  }
  return entry->second;
}

Constraint::Constraint(std::shared_ptr<const AnswerGrammar> grammar, ConstraintVocabulary& vocabulary,
                       Reasoning reasoning, const GenerationParams& params)
    : grammar_(std::move(grammar)),
      tokenizer_(vocabulary.tokenizer),
      detokenizer_(tokenizer_, params.skip_special_tokens),
      index_(vocabulary.index()),
      end_tokens_(params.end_tokens),
      vocabulary_(vocabulary),
      matcher_(grammar_->rules) {
  if (reasoning == Reasoning::kMayOpen) reasoning_start_ = tokenizer_.find_added(grammar_->format.reasoning.start);
  if (reasoning_start_ >= index_.logits()) reasoning_start_.reset();
  if (reasoning == Reasoning::kOpen) {
    phase_ = kReasoning;
  } else if (!grammar_->is_for_chosen_calls) {
    bind(grammar_->rule);
  }
}

std::string_view Constraint::awaited_tag() const {
  return phase_ == kReasoning ? grammar_->format.reasoning.end : grammar_->format.tool_call.start;
}

std::optional<schema::RuleId> Constraint::rule_after_tag() const {
  if (phase_ == kFree) return grammar_->rule;
  return grammar_->is_for_chosen_calls ? std::nullopt : std::optional(grammar_->rule_after_reasoning);
}

std::optional<std::size_t> Constraint::end_of_tag(std::string_view bytes) const {
  const std::size_t start = (tag_so_far_ + std::string(bytes)).find(awaited_tag());
  return start == std::string::npos ? std::nullopt : std::optional(start + awaited_tag().size() - tag_so_far_.size());
}

// A token that completes a tag may go on into what the grammar binds. Before a tag's first byte, none is so long.
void Constraint::forbid_overruns(std::span<float> logits) {
  const std::optional<schema::RuleId> rule = rule_after_tag();
  if (tag_so_far_.empty() || !rule) return;
  matcher_.renew_work();
  for (const TokenId token : vocabulary_.going_on_after(awaited_tag().back())) {
    const std::string_view bytes = detokenizer_.bytes_of(token);
    const std::optional<std::size_t> end = end_of_tag(bytes);
    if (end && matcher_.next(matcher_.start(*rule), bytes.substr(*end)) == schema::Matcher::kStuck) {
      logits[token] = -INFINITY;
    }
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
  if (phase_ != kBound) return forbid_overruns(logits);
  const float opening = reasoning_start_ ? logits[*reasoning_start_] : 0;
  auto is_allowed = allowed().begin();
  for (float& logit : logits) logit = *is_allowed++ ? logit : -INFINITY;
  if (reasoning_start_) logits[*reasoning_start_] = opening;
}

void Constraint::accept(TokenId token) {
  if (token == std::exchange(reasoning_start_, std::nullopt)) {
    phase_ = kReasoning;
  } else {
    follow(phase_ == kBound ? tokenizer_.bytes(token) : detokenizer_.bytes_of(token));
  }
}

void Constraint::follow(std::string_view bytes) {
  if (phase_ == kBound) {
    state_ = matcher_.next(state_, bytes);
    if (!grammar_->ends_with_rule && matcher_.may_end(state_)) phase_ = kFree;
  } else if (const std::optional<std::size_t> end = end_of_tag(bytes)) {
    tag_so_far_.clear();
    const std::optional<schema::RuleId> rule = rule_after_tag();
    rule ? bind(*rule) : void(phase_ = kFree);
    if (*end < bytes.size()) follow(bytes.substr(*end));
  } else {
    for (tag_so_far_ += bytes; !awaited_tag().starts_with(tag_so_far_);) tag_so_far_.erase(0, 1);
  }
}

}  // namespace foveal
