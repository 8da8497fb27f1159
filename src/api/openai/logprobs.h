#pragma once

#include <span>

#include "base/json.h"
#include "foveal/result.h"

namespace foveal::api::openai {

inline constexpr int kMostTopLogprobs = 20;

/// Each has its `token`, `logprob`, `bytes` and `top_logprobs`.
Json logprob_entries(std::span<const TokenScore> scores);

Json chat_logprobs(std::span<const TokenScore> scores);

/// The older form. `characters` counts the text that came before, and is advanced.
Json completion_logprobs(std::span<const TokenScore> scores, int& characters);

}  // namespace foveal::api::openai
