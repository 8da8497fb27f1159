#pragma once

#include "text/answer_format.h"

namespace foveal::qwen3 {

/// A family that was trained on no format of its own borrows this one, so that a request can still force a tool call.
inline constexpr AnswerFormat kAnswerFormat = {
    .reasoning = {"<think>", "</think>"},
    .tool_call = {"<tool_call>", "</tool_call>"},
    .box_scale = 1000,
};

}  // namespace foveal::qwen3
