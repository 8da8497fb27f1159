#include "api/openai/logprobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "text/utf8.h"

namespace foveal::api::openai {
namespace {

/// A part of a character is spelt out as OpenAI spells it, so that no two tokens look alike.
std::string shown(const std::string& bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const Utf8Character character = first_character(rest);
    rest.remove_prefix(character.size);
    if (character.status == Utf8Character::kWhole) continue;
    std::string spelt = "bytes:";
    for (const unsigned char byte : bytes) spelt += fmt::format("\\x{:02x}", byte);
    return spelt;
  }
  return bytes;
}

Json entry_of(const TokenLogprob& token) {
  const std::vector<unsigned char> bytes(token.token.begin(), token.token.end());
  return {{"token", shown(token.token)}, {"logprob", token.logprob}, {"bytes", bytes}};
}

}  // namespace

Json logprob_entries(std::span<const TokenScore> scores) {
  Json content = Json::array();
  for (const TokenScore& score : scores) {
    Json& top = content.emplace_back(entry_of(score.token))["top_logprobs"] = Json::array();
    for (const TokenLogprob& likely : score.likeliest) top.push_back(entry_of(likely));
  }
  return content;
}

Json chat_logprobs(std::span<const TokenScore> scores) {
  return {{"content", logprob_entries(scores)}, {"refusal", nullptr}};
}

Json completion_logprobs(std::span<const TokenScore> scores, int& characters) {
  Json lists;
  for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) lists[key] = Json::array();
  for (const auto& [token, likeliest] : scores) {
    const bool is_first = std::isnan(token.logprob);
    Json top;
    for (const TokenLogprob& likely : likeliest) top.emplace(shown(likely.token), likely.logprob);
    if (!is_first) top.emplace(shown(token.token), token.logprob);
    lists["tokens"].push_back(shown(token.token));
    lists["token_logprobs"].push_back(is_first ? Json() : Json(token.logprob));
    lists["top_logprobs"].push_back(std::move(top));
    lists["text_offset"].push_back(characters);
    characters += static_cast<int>(std::ssize(token.token) - std::ranges::count_if(token.token, is_continuation_byte));
  }
  return lists;
}

}  // namespace foveal::api::openai
