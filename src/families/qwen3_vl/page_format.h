#pragma once

#include "families/qwen3_vl/page_markdown.h"
#include "prompt/processor/page_format.h"

namespace foveal::qwen3_vl {

/// The prompt is the one in Qwen3-VL's cookbook for parsing documents.
inline constexpr PageFormat kPageFormat = {
    .markup = {.name = "qwenvl", .prompt = "qwenvl markdown", .parse = parse_markdown}};

}  // namespace foveal::qwen3_vl
