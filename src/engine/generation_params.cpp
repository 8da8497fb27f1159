#include "engine/generation_params.h"

#include "base/error.h"
#include "base/sampling_options.h"
#include "engine/pooler.h"
#include "prompt/conversation.h"

namespace foveal {
namespace {

void check_numbers(const Request& request, int logits) {
  if (request.logprobs < 0) refuse("logprobs is {}, but must be 0 or more", request.logprobs);
  if (const int most = request.sampling.max_tokens.value_or(1); most < (request.echo ? 0 : 1)) {
    refuse("max_tokens is {}, but must be 1 or more", most);
  }
  if (request.fallback_max_tokens.value_or(1) < 1) refuse("fallback_max_tokens must be 1 or more");
  if (request.max_reasoning_tokens.value_or(0) < 0) refuse("max_reasoning_tokens must be 0 or more");
  const auto check_token = [&](TokenId id, const char* source) {
    if (id < 0 || id >= logits)
      refuse("{} has the token {}, but this model's run from 0 to {}", source, id, logits - 1);
  };
  for (const TokenId id : request.prompt_token_ids) check_token(id, "the prompt");
  for (const auto& [id, bias] : request.sampling.logit_bias) check_token(id, "logit_bias");
}

SamplingParams resolve_sampling(const Sampling& asked, const GenerationConfig& model) {
  Sampling defaults = model.sampling;
  // Filters mean nothing to greedy decoding, so to give one is to ask for sampling.
  if (!model.do_sample && !has_filter(asked)) defaults.temperature = 0;
  return SamplingParams(with_defaults(asked, defaults));
}

bool asks_for_markup(const Request& request, const PageMarkup& markup) {
  if (request.messages.empty() || binds_answer(request) || request.echo) return false;
  if (!markup.tokens.opening.empty()) return request.sampling.skip_special_tokens != true;
  return markup.is_asked_by(joined_text(request.messages.back()));
}

}  // namespace

GenerationParams resolve_params(const Request& request, const ModelDefaults& model) {
  check_numbers(request, model.logits);
  model.pooler.check(request);
  if (request.retrieval) {
    const auto* embed = std::get_if<Embed>(&request.retrieval->task);
    return {.sampling = SamplingParams(neutral_sampling()),
            .context = model.context,
            .pooler = &model.pooler,
            .dimensions = embed != nullptr ? embed->dimensions : 0};
  }
  const Sampling& sampling = request.sampling;
  const bool has_tools = !request.tools.offered.empty();
  const bool may_call = has_tools && request.tools.choice != ToolUse::Choice::kNone;
  const std::optional<int> usual_max_tokens =
      model.generation.max_new_tokens ? model.generation.max_new_tokens : request.fallback_max_tokens;
  GenerationParams params{
      .sampling = resolve_sampling(sampling, model.generation),
      .seed = seed_of(sampling),
      .end_tokens = sampling.ignore_eos ? std::vector<TokenId>() : model.generation.end_tokens,
      .stop_strings = sampling.stop,
      .max_tokens = sampling.max_tokens ? sampling.max_tokens : usual_max_tokens,
      .is_models_max_tokens = !sampling.max_tokens && model.generation.max_new_tokens,
      .context = model.context,
      .stop_loops = sampling.stop_loops,
      .logprobs = request.logprobs,
      .scores = request.scores,
      .echo = request.echo,
      .skip_special_tokens = sampling.skip_special_tokens,
      .include_stop_str_in_output = sampling.include_stop_str_in_output,
      .parse_page = asks_for_markup(request, model.markup) ? model.markup.parse : nullptr,
      .format = model.format,
      .expects = {.reasoning = request.split_reasoning || binds_answer(request) || request.max_reasoning_tokens,
                  .calls = may_call,
                  .calls_after_text = !binds_answer(request),
                  .call_pieces = request.tools.in_pieces},
      .max_reasoning_tokens = request.max_reasoning_tokens};
  params.end_tokens.insert(params.end_tokens.end(), sampling.stop_token_ids.begin(), sampling.stop_token_ids.end());
  if (request.max_reasoning_tokens) params.reasoning_end = model.tokenizer.find_added(model.format.reasoning.end);
  if (params.reasoning_end >= model.logits) params.reasoning_end.reset();
  if (may_call && model.format.call_form == CallForm::kXml) {
    params.tools = std::make_shared<const std::vector<Tool>>(request.tools.offered);
    if (params.expects.calls_after_text) params.bound_part = "tool call";
  }
  if (!request.choices.empty() || !request.pattern.empty()) params.bound_part = "text";
  if (has_tools && !may_call) params.banned_token = model.tokenizer.find_added(model.format.tool_call.start);
  if (params.banned_token >= model.logits) params.banned_token.reset();
  std::erase_if(params.end_tokens, [&](TokenId id) { return id < 0 || id >= model.logits; });
  return params;
}

}  // namespace foveal
