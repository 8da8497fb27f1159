#include "api/vllm/tokenize.h"

#include "api/openai/call.h"
#include "api/plain_call.h"
#include "api/unused_fields.h"

namespace foveal::api::vllm {
namespace {

Json write_tokens(const PlainCall::Outcome& outcome) {
  const std::vector<TokenId>& tokens = outcome.results.front().prompt_token_ids;
  return {{"count", tokens.size()}, {"max_model_len", outcome.model.context}, {"tokens", tokens}};
}

Json write_text(const PlainCall::Outcome& outcome) { return {{"prompt", outcome.results.front().text}}; }

}  // namespace

std::unique_ptr<Call> read_tokenize_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  auto call = std::make_unique<PlainCall>(Call::Work::kTokenize, body, write_tokens);
  if (body["messages"]) {
    call->take_prompts_of(*openai::read_chat_call(json, defaults, open));
    return call;
  }
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, {"model", "prompt", "add_special_tokens"});
  call->prompts.push_back({.messages = {{.role = "user", .content = {body["prompt"].text()}}}, .raw = true});
  call->adds_special_tokens = body["add_special_tokens"].flag().value_or(true);
  unused.report_to(*call);
  return call;
}

std::unique_ptr<Call> read_detokenize_call(const Json& json, const Request& /*defaults*/, const MediaOpener& /*open*/) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, {"model", "tokens"});
  auto call = std::make_unique<PlainCall>(Call::Work::kDetokenize, body, write_text);
  call->prompts.push_back({.prompt_token_ids = body["tokens"].token_ids()});
  unused.report_to(*call);
  return call;
}

}  // namespace foveal::api::vllm
