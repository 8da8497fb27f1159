#pragma once

#include <span>

#include "foveal/result.h"
#include "text/tokenizer.h"

namespace foveal {

/// The log-probability of `token` under these logits, and those of the `top` likeliest tokens.
TokenScore score_token(TokenId token, std::span<const float> logits, int top, const Tokenizer& tokenizer);

}  // namespace foveal
