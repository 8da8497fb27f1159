#include "engine/output/terms.h"

#include "base/error.h"

namespace foveal {
namespace {

void check_numbers(const Request& request, int logits) {
  if (request.logprobs < 0) refuse("logprobs is {}, but must be 0 or more", request.logprobs);
  if (const int most = request.sampling.max_tokens.value_or(1); most < (request.echo ? 0 : 1)) {
    refuse("max_tokens is {}, but must be 1 or more", most);
  }
  const auto check_token = [&](TokenId id, const char* source) {
    if (id < 0 || id >= logits)
      refuse("{} has the token {}, but this model's run from 0 to {}", source, id, logits - 1);
  };
  for (const TokenId id : request.prompt_token_ids) check_token(id, "the prompt");
  for (const auto& [id, bias] : request.sampling.logit_bias) check_token(id, "logit_bias");
}

}  // namespace

Answer::Terms terms_of(const Request& request, const AnswerBasis& basis) {
  check_numbers(request, basis.logits);
  const Sampling& sampling = request.sampling;
  const bool has_tools = !request.tools.offered.empty();
  const bool may_call = has_tools && request.tools.choice != ToolUse::Choice::kNone;
  Answer::Terms terms{.rules = basis.defaults.resolve(sampling),
                      .seed = seed_of(sampling),
                      .end_tokens = sampling.ignore_eos ? std::vector<TokenId>() : basis.defaults.end_tokens(),
                      .stop_strings = sampling.stop,
                      .max_tokens = sampling.max_tokens,
                      .context = basis.context,
                      .logprobs = request.logprobs,
                      .scores = request.scores,
                      .echo = request.echo,
                      .expects = {.reasoning = request.split_reasoning || !request.schema.empty(),
                                  .calls = may_call,
                                  .calls_after_text = request.schema.empty()},
                      .stop_loops = sampling.stop_loops};
  if (has_tools && !may_call) terms.banned = basis.tokenizer.find_added(kCallStart);
  if (terms.banned >= basis.logits) terms.banned.reset();
  std::erase_if(terms.end_tokens, [&](TokenId id) { return id < 0 || id >= basis.logits; });
  return terms;
}

}  // namespace foveal
