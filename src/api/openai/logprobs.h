#pragma once

#include <span>

#include "base/json.h"
#include "foveal/result.h"

namespace foveal::api::openai {

Json chat_logprobs(std::span<const TokenScore> scores);

/// The older form. `characters` counts the text that came before, and is advanced.
Json completion_logprobs(std::span<const TokenScore> scores, int& characters);

}  // namespace foveal::api::openai
