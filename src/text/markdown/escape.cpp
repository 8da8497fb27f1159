#include "text/markdown/escape.h"

#include <algorithm>

#include "base/ascii.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

/// Where a backslash keeps a line from being a heading, an item of a list, a rule or the rule of a table.
std::size_t block_marker_in(std::string_view line) {
  std::string_view rest = line;
  const auto ends_marker = [&] { return rest.empty() || starts_with_any(rest, " \t"); };
  if (line.find_first_not_of("-=:| \t") == std::string_view::npos) return 0;
  if (!take_while(rest, "#").empty() || take(rest, "-") || take(rest, "+")) {
    return ends_marker() ? 0 : std::string_view::npos;
  }
  const std::size_t digits = take_while(rest, kDigits).size();
  return digits > 0 && (take(rest, ".") || take(rest, ")")) && ends_marker() ? digits : std::string_view::npos;
}

}  // namespace

bool continues_link(std::string_view written, std::string_view next) {
  if (written.ends_with(']')) return starts_with_any(next, "(:");
  return next.starts_with("://") || (written.ends_with("www") && next.starts_with('.'));
}

std::string escape_text(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (is_any(c, "&<>")) {
      escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
      continue;
    }
    const bool is_live_backslash = c == '\\' && !starts_with_any(text.substr(1), kLetters);
    if (is_live_backslash || is_any(c, "_*`~") || continues_link(escaped, text)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string paragraph(std::string_view inlines) {
  std::string text;
  std::string_view separator;
  for (inlines = trim(inlines); !inlines.empty();) {
    std::string line(trim(take_line(inlines)));
    if (line.empty()) {
      separator = "\n\n";
      continue;
    }
    if (const std::size_t at = block_marker_in(line); at != std::string_view::npos) line.insert(at, "\\");
    text.append(separator).append(line);
    separator = "  \n";
  }
  return text;
}

std::string heading(int level, std::string_view inlines) {
  constexpr int kDeepestHeading = 6;
  std::string line = one_line(inlines);
  if (line.empty()) return {};
  // A renderer drops the number signs that end a heading.
  if (line.ends_with('#')) line.insert(line.size() - 1, "\\");
  return std::string(std::clamp(level, 1, kDeepestHeading), '#') + ' ' + line;
}

std::string one_line(std::string_view text) {
  std::string line(trim(text));
  std::ranges::replace_if(line, [](char c) { return is_any(c, "\r\n"); }, ' ');
  return line;
}

std::string maths(std::string_view latex, std::string_view dollars) {
  const std::string line = one_line(latex);
  if (line.empty()) return {};
  std::string text(dollars);
  for (std::string_view rest = line; !rest.empty(); rest.remove_prefix(1)) {
    if ((text.ends_with('<') && rest.front() != ' ') || continues_link(text, rest)) text += ' ';
    text += rest.front();
  }
  if (ends_with_any(text, "<\\")) text += ' ';
  return text.append(dollars);
}

std::string code_span(std::string_view code) {
  const std::string line = one_line(code);
  if (line.empty()) return {};
  // Backticks do not protect code in a block of HTML, or across the cells of a table. So they are only put around
  // code that would be harmless without them.
  bool is_harmless = line.find_first_of("<`") == std::string::npos;
  for (std::size_t at = 1; at < line.size(); ++at) is_harmless &= line[at - 1] != ']' || !is_any(line[at], "(:");
  if (is_harmless) return '`' + line + '`';
  std::string text = "<code>";
  for (const char c : line) {
    if (is_any(c, "&<>")) {
      text += escape_text({&c, 1});
    } else {
      text += is_any(c, "\\`*_~$]:") ? "&#" + std::to_string(c) + ';' : std::string(1, c);
    }
  }
  return text + "</code>";
}

std::string code_block(std::string_view code, std::string_view language) {
  if (trim(code).empty()) return {};
  std::size_t longest = 2;
  std::size_t run = 0;
  for (const char c : code) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  take_while(code, "\r\n");
  code = code.substr(0, code.find_last_not_of(kBlanks) + 1);
  const std::string fence(longest + 1, '`');
  std::string text = fence;
  for (const char c : one_line(language)) text += is_any(c, "`<") ? ' ' : c;
  return text.append("\n").append(code).append("\n").append(fence);
}

}  // namespace foveal::markdown
