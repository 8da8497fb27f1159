#pragma once

#include <optional>
#include <string_view>

#include "text/markdown/page.h"

namespace foveal::markdown {

/// Takes a tabular environment, or one of its kin, off the front of `text`. If it is never ended, it reaches as far as
/// the text looks like rows.
std::optional<std::string_view> take_latex_table(std::string_view& text);

/// Writes what take_latex_table gave as a pipe table. If its rows cannot be told apart, writes it as a block of code.
void write_latex_table(std::string_view latex, PageText& page);

}  // namespace foveal::markdown
