#include "text/markdown/sanitize.h"

#include <utility>

#include "base/ascii.h"
#include "text/markdown/escape.h"
#include "text/markdown/html_tag.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

constexpr std::pair<std::string_view, std::string_view> kCommonEntities[] = {
    {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&#39;", "'"}, {"&nbsp;", " "}};

/// Finds `close`. The search ends at the next `open`, so that unclosed brackets take linear time.
std::size_t find_maths_end(std::string_view text, std::string_view open, std::string_view close, bool is_display) {
  for (std::size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with(close)) return at;
    if (rest.starts_with(open) || rest.starts_with(is_display ? "\n\n" : "\n")) break;
  }
  return std::string_view::npos;
}

class Sanitizer {
 public:
  explicit Sanitizer(std::string_view source) : rest_(source) {}

  PageText run() {
    while (!rest_.empty()) {
      if (text_.markdown.empty() || text_.markdown.ends_with('\n')) copy_block_markers();
      if (!rest_.empty() && !copy_maths() && !copy_code() && !copy_tag() && !copy_entity()) copy_character();
    }
    return std::move(text_);
  }

 private:
  /// They are no part of the prose.
  void copy_block_markers() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    std::string_view words = line;
    if (line.find_first_not_of("-=*_:| \t") == std::string_view::npos) words = {};
    take_while(words, "> \t");
    if (std::string_view after = words; !take_while(after, "#-+*").empty() && take(after, " ")) words = after;
    text_.markdown += take_bytes(rest_, line.size() - words.size());
  }

  bool copy_maths() {
    const std::optional<Maths> formula = take_maths(rest_);
    if (!formula) return false;
    // Empty brackets must leave something, or what is on either side of them could join into a link.
    text_.markdown += trim(formula->latex).empty() ? "$ $" : maths(formula->latex, formula->dollars);
    text_.prose += ' ';
    return true;
  }

  bool copy_code() {
    const std::string_view ticks = take_while(rest_, "`");
    if (ticks.empty()) return false;
    std::string_view after = rest_;
    const std::string_view code = take_bytes(after, after.find_first_of("`\n"));
    if (take_while(after, "`") == ticks && !trim(code).empty()) {
      text_.markdown += code_span(code);
      text_.prose += code;
      rest_ = after;
    } else {
      for (const char tick : ticks) add_literal(tick);
    }
    return true;
  }

  bool copy_tag() {
    const std::optional<HtmlTag> tag = take_harmless_tag(rest_);
    if (!tag) return false;
    if (tag->name == "table") is_in_html_ = !tag->closes;
    text_.markdown += tag->text;
    if (tag->name == "br" || tag->name.starts_with('t')) text_.prose += ' ';
    return true;
  }

  bool copy_entity() {
    for (const auto& [entity, character] : kCommonEntities) {
      if (!take(rest_, entity)) continue;
      text_.markdown += entity;
      text_.prose += character;
      return true;
    }
    return false;
  }

  void copy_character() {
    // Tildes could open a fence, and dollars a block of maths. Either would change what the blocks after it mean.
    const bool needs_escape = rest_.starts_with("~~~") || rest_.starts_with("$$") || rest_.starts_with('<') ||
                              rest_ == "\\" || continues_link(text_.markdown, rest_);
    const char c = take_bytes(rest_, 1).front();
    if (needs_escape) return add_literal(c);
    if (c == '\\' && starts_with_any(rest_, kPunctuation)) return add_literal(take_bytes(rest_, 1).front());
    if (!is_emphasis(c)) text_.prose += c == '|' ? ' ' : c;
    text_.markdown += c;
  }

  bool is_emphasis(char c) const {
    const std::string_view before = text_.markdown;
    if (c == '~') return before.ends_with('~') || rest_.starts_with('~');
    if (c == '*') return !before.ends_with(' ') || !rest_.starts_with(' ');
    const auto is_edge = [](char side) { return is_any(side, kBlanks) || is_any(side, kPunctuation); };
    return c == '_' && (before.empty() || rest_.empty() || is_edge(before.back()) || is_edge(rest_.front()));
  }

  /// A backslash escapes nothing in a block of HTML, and such a block is easy to open. So `<` never relies on one.
  void add_literal(char c) {
    text_.markdown += c == '<' ? "&lt;" : is_in_html_ ? "&#" + std::to_string(c) + ';' : std::string{'\\', c};
    text_.prose += c;
  }

  std::string_view rest_;
  PageText text_;
  bool is_in_html_ = false;
};

}  // namespace

PageText sanitize(std::string_view source) { return Sanitizer(source).run(); }

std::optional<Maths> take_maths(std::string_view& text) {
  constexpr std::pair<std::string_view, std::string_view> kBrackets[] = {
      {"$$", "$$"}, {"\\[", "\\]"}, {"$", "$"}, {"\\(", "\\)"}};
  for (const auto& [open, close] : kBrackets) {
    std::string_view rest = text;
    if (!take(rest, open)) continue;
    const bool is_display = open == "$$" || open == "\\[";
    const std::size_t end = find_maths_end(rest, open, close, is_display);
    if (end == std::string_view::npos) return {};
    const std::string_view latex = take_bytes(rest, end);
    take(rest, close);
    const bool is_lopsided = latex.starts_with(' ') != latex.ends_with(' ');
    if (open == "$" && (is_lopsided || starts_with_any(rest, kDigits))) return {};
    // Markdown escapes the brackets of a citation in the same way.
    if (open == "\\[" && latex.find_first_of("\\=^_\n") == std::string_view::npos) return {};
    text = rest;
    return Maths{latex, is_display ? "$$" : "$"};
  }
  return {};
}

}  // namespace foveal::markdown
