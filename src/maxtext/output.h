#pragma once

#include <span>

#include "text/tokenizer.h"

namespace foveal::maxtext {

/// The prompt's text, with one placeholder for each run of them.
std::string spell_prompt(std::span<const TokenId> tokens, const Tokenizer& tokenizer);

/// As Python's `repr` writes UTF-8 text.
std::string python_repr(std::string_view text);

/// A line of absl's log, at level INFO.
std::string log_line(std::string_view message);

}  // namespace foveal::maxtext
