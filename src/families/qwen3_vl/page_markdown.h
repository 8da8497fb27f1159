#pragma once

#include <string_view>

#include "text/markdown/page.h"

namespace foveal::qwen3_vl {

/// The PageParser for answers to the prompt "qwenvl markdown". They are Markdown with tables in LaTeX, and with
/// comments that give the boxes of tables and pictures.
PageText parse_markdown(std::string_view answer, const PictureLink& link);

}  // namespace foveal::qwen3_vl
