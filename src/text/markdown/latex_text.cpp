#include "text/markdown/latex_text.h"

#include <algorithm>
#include <vector>

#include "base/ascii.h"
#include "text/markdown/sanitize.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

struct LatexCommand {
  std::string_view names;  ///< With a space on both sides of each.
  int skipped = 0;         ///< The arguments that hold no text.
  std::string_view open;   ///< What is written for it.
  std::string_view close;  ///< What is written after the next argument.
};

constexpr LatexCommand kLatexCommands[] = {
    {" hline hdashline toprule midrule bottomrule addlinespace centering raggedright raggedleft arraybackslash "
     "bf it rm bfseries itshape tiny scriptsize footnotesize small normalsize large Large endhead endfirsthead "
     "text textrm textsf texttt textsc textnormal underline uline mbox makecell thead shortstack caption "},
    {" cline cdashline cmidrule hhline rowcolor cellcolor color textcolor rotatebox parbox label hspace vspace ", 1},
    {" rule ", 2},
    {" specialrule ", 3},
    {" newline linebreak par quad qquad ", 0, " "},
    {" textbf ", 0, "**", "**"},
    {" textit emph ", 0, "*", "*"},
    {" textsuperscript ", 0, "<sup>", "</sup>"},
    {" textsubscript ", 0, "<sub>", "</sub>"},
    {" textless ", 0, "\\<"},
    {" textgreater ", 0, ">"},
    {" textbackslash ", 0, "\\\\"},
    {" textasciitilde ", 0, "\\~"},
    {" textbar ", 0, "|"},
    {" ldots dots ", 0, "…"},
    {" checkmark ", 0, "✓"},
    {" textbullet ", 0, "•"},
    {" textdegree ", 0, "°"},
    {" textendash ", 0, "–"},
    {" textemdash ", 0, "—"},
};

/// Each merged column takes a place in the grid, so a few bytes must not ask for millions.
constexpr int kMostMergedColumns = 64;
constexpr int kMostMergedRows = 1000;

class LatexCellReader {
 public:
  explicit LatexCellReader(std::string_view latex) : rest_(latex) {}

  LatexCell read() {
    while (!rest_.empty()) {
      if (const std::optional<Maths> formula = take_maths(rest_)) {
        cell_.source.append("\\(").append(formula->latex).append("\\)");
      } else if (take(rest_, "\\")) {
        read_command();
      } else {
        read_character(take_bytes(rest_, 1).front());
      }
    }
    return std::move(cell_);
  }

 private:
  void read_character(char c) {
    if (c == '{') {
      closers_.emplace_back();
    } else if (c == '}' && !closers_.empty()) {
      // Emphasis does not end after a space.
      const bool had_space = cell_.source.ends_with(' ');
      if (had_space) cell_.source.pop_back();
      cell_.source += closers_.back();
      closers_.pop_back();
      if (had_space) add_space();
    } else if (is_any(c, kBlanks) || is_any(c, "~&")) {
      add_space();
    } else {
      cell_.source.append(is_any(c, "*_`$") ? "\\" : "").push_back(c);
    }
  }

  void add_space() {
    if (!cell_.source.empty() && !cell_.source.ends_with(' ')) cell_.source += ' ';
  }

  void read_command() {
    const std::string_view name = take_while(rest_, kLetters);
    if (name.empty()) return read_symbol();
    if (name == "multicolumn" || name == "multirow") return read_span(name == "multirow");
    if (name == "begin" || name == "end") {
      // A table in a cell only breaks its lines.
      if (take_argument(rest_) == "tabular" && name == "begin") skip_arguments(1);
      return add_space();
    }
    const std::string key = ' ' + std::string(name) + ' ';
    const auto* command = std::ranges::find_if(
        kLatexCommands, [&](const LatexCommand& known) { return known.names.find(key) != std::string_view::npos; });
    if (command == std::end(kLatexCommands)) {
      cell_.source.append("\\").append(name);
      return open_argument("{", "}");
    }
    if (name == "cmidrule") skip_option(rest_, "()");
    // After a rule such as \hline, brackets are the text of the next cell.
    if (name == "makecell" || name == "shortstack" || name == "addlinespace") skip_option(rest_);
    skip_arguments(command->skipped);
    if (command->close.empty()) {
      cell_.source += command->open;
    } else {
      open_argument(command->open, command->close);
    }
  }

  void read_symbol() {
    if (starts_with_any(rest_, "\\,;: \n")) {
      rest_.remove_prefix(1);
      add_space();
    } else if (starts_with_any(rest_, "%#{}")) {
      cell_.source += take_bytes(rest_, 1);
    } else {
      cell_.source.append("\\").append(starts_with_any(rest_, "&$_") ? take_bytes(rest_, 1) : "\\");
    }
  }

  void read_span(bool is_rows) {
    skip_option(rest_);
    std::string_view count = trim(take_argument(rest_).value_or(""));
    const int span = take_number(count, is_rows ? kMostMergedRows : kMostMergedColumns).value_or(1);
    (is_rows ? cell_.rows : cell_.columns) = std::max(span, 1);
    if (!take(rest_, "*")) skip_arguments(1);
    skip_option(rest_);
  }

  void skip_arguments(int count) {
    for (int i = 0; i < count; ++i) {
      skip_option(rest_);
      take_argument(rest_);
    }
  }

  void open_argument(std::string_view open, std::string_view close) {
    if (!take(rest_, "{")) return;
    take_while(rest_, kBlanks);
    if (take(rest_, "}")) return;
    cell_.source += open;
    closers_.push_back(close);
  }

  std::string_view rest_;
  LatexCell cell_;
  std::vector<std::string_view> closers_;  ///< What to write at the end of each open brace.
};

}  // namespace

std::optional<std::string_view> take_argument(std::string_view& text) {
  std::string_view rest = text;
  take_while(rest, " ");
  if (!take(rest, "{")) return {};
  std::size_t end = 0;
  for (int depth = 1; end < rest.size(); end += rest[end] == '\\' ? 2 : 1) {
    if (rest[end] == '{') ++depth;
    if (rest[end] == '}' && --depth == 0) break;
  }
  const std::string_view argument = take_bytes(rest, end);
  take(rest, "}");
  text = rest;
  return argument;
}

void skip_option(std::string_view& text, std::string_view brackets) {
  constexpr std::size_t kLongestOption = 16;
  const std::size_t end = text.substr(0, kLongestOption).find(brackets.back());
  if (text.starts_with(brackets.front()) && end != std::string_view::npos) text.remove_prefix(end + 1);
}

LatexCell read_latex_cell(std::string_view latex) { return LatexCellReader(latex).read(); }

}  // namespace foveal::markdown
