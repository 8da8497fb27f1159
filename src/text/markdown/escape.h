#pragma once

#include <string>
#include <string_view>

/// Writes what a page says so that a renderer shows it, and makes no HTML, link or image of it.
namespace foveal::markdown {

/// Whether `next`, when it follows `written`, goes on to a link, an image or a link's definition. That includes the
/// bare addresses that GitHub links.
bool continues_link(std::string_view written, std::string_view next);

/// For text inside a line. Dollar signs stay, since models write superscripts between them.
std::string escape_text(std::string_view text);

/// Trims the lines of Markdown that has only inline markup, and keeps each from starting a block of another kind.
std::string paragraph(std::string_view inlines);

std::string heading(int level, std::string_view inlines);

/// Trims the text, and puts a space for each line end.
std::string one_line(std::string_view text);

/// Puts LaTeX between `dollars`. A renderer without maths reads it as Markdown, so spaces, which LaTeX ignores, break
/// up what would be a tag or a link.
std::string maths(std::string_view latex, std::string_view dollars);

std::string code_span(std::string_view code);

/// It must be written without indent, and after a blank line.
std::string code_block(std::string_view code, std::string_view language);

}  // namespace foveal::markdown
