#include "text/markdown/latex_table.h"

#include <algorithm>
#include <vector>

#include "base/ascii.h"
#include "text/markdown/blocks.h"
#include "text/markdown/escape.h"
#include "text/markdown/latex_text.h"
#include "text/markdown/sanitize.h"
#include "text/markdown/scan.h"
#include "text/markdown/table.h"

namespace foveal::markdown {
namespace {

constexpr std::string_view kTableEnvironments[] = {"tabular}", "longtable}", "tabular*}", "tabularx}"};

/// Takes off the \begin or \end of a table, and gives the environment's name with its closing brace.
std::optional<std::string_view> take_table_command(std::string_view& text, std::string_view command) {
  std::string_view rest = text;
  if (!take(rest, command)) return {};
  for (const std::string_view name : kTableEnvironments) {
    if (!take(rest, name)) continue;
    text = rest;
    return name;
  }
  return {};
}

using LatexRow = std::vector<std::string_view>;

/// Takes off the space that may follow a row's end, as in \\[2pt]. Other brackets are the next row's text.
void skip_row_space(std::string_view& text) {
  std::string_view rest = text;
  if (!take(rest, "[") || take_while(rest, "-.0123456789").empty()) return;
  if (take_while(rest, kLetters).size() == 2 && take(rest, "]")) text = rest;
}

/// Gives nothing if the braces or the environments do not pair up.
std::optional<std::vector<LatexRow>> split_rows(std::string_view body) {
  std::vector<LatexRow> rows(1);
  int depth = 0;
  std::string_view cell = body;
  while (true) {
    const std::string_view text = cell.substr(0, cell.size() - body.size());
    const bool ends_table = body.empty() || (depth == 0 && take_table_command(body, "\\end{"));
    const bool ends_row = depth == 0 && (take(body, "\\\\") || take(body, "\\tabularnewline"));
    if (ends_table || ends_row || (depth == 0 && take(body, "&"))) {
      rows.back().push_back(text);
      if (ends_table) return depth == 0 ? std::optional(std::move(rows)) : std::nullopt;
      if (ends_row) {
        rows.emplace_back();
        skip_row_space(body);
      }
      cell = body;
      continue;
    }
    if (body.starts_with('{') || body.starts_with("\\begin{")) ++depth;
    if ((body.starts_with('}') || body.starts_with("\\end{")) && --depth < 0) return {};
    take_bytes(body, body.starts_with('\\') ? 2 : 1);
  }
}

/// A cell starts in the middle of a line, where a dash or a number sign is no marker.
PageText sanitize_cell(std::string_view source) {
  source = trim(source);
  const bool looks_marked = starts_with_any(source, "-+#>=:|");
  PageText text = sanitize((looks_marked ? "\\" : "") + std::string(source));
  if (looks_marked) text.markdown.erase(0, 1);
  return text;
}

Table table_of(const std::vector<LatexRow>& rows) {
  Table table;
  std::vector<std::size_t> merged_until;  // For each column, the first row that its last \multirow does not reach.
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const std::string_view latex : rows[row]) {
      const LatexCell cell = read_latex_cell(latex);
      const PageText text = sanitize_cell(cell.source);
      // What follows the last row is mostly just a rule.
      if (text.markdown.empty() && rows[row].size() == 1 && cell.columns == 1) continue;
      const std::size_t first = table.column();
      merged_until.resize(std::max(merged_until.size(), first + cell.columns));
      table.add_cell(text, row < merged_until[first] ? Table::Merge::kUp : Table::Merge::kNone);
      for (int i = 1; i < cell.columns; ++i) table.add_cell({}, Table::Merge::kLeft);
      if (!text.markdown.empty()) std::fill_n(&merged_until[first], cell.columns, row + cell.rows);
    }
    table.end_row();
  }
  return table;
}

}  // namespace

std::optional<std::string_view> take_latex_table(std::string_view& text) {
  std::string_view rest = text;
  if (!take_table_command(rest, "\\begin{")) return {};
  for (int depth = 1; depth > 0 && !rest.empty();) {
    if (take_table_command(rest, "\\begin{")) {
      ++depth;
    } else if (take_table_command(rest, "\\end{")) {
      --depth;
    } else if (rest.starts_with("\n```")) {
      break;
    } else if (std::string_view after = rest; take(after, "\n\n")) {
      take_while(after, kBlanks);
      if (after.substr(0, after.find('\n')).find_first_of("&\\") == std::string_view::npos) break;
      rest = after;
    } else {
      rest.remove_prefix(1);
    }
  }
  return take_bytes(text, text.size() - rest.size());
}

void write_latex_table(std::string_view latex, PageText& page) {
  std::string_view body = latex;
  const std::optional<std::string_view> name = take_table_command(body, "\\begin{");
  if (name == "tabular*}" || name == "tabularx}") take_argument(body);  // It is the table's width.
  skip_option(body);
  // Columns whose brace is never closed would take all the rows with them.
  const bool has_columns = take_argument(body) && !body.empty();
  const auto rows = has_columns ? split_rows(body) : std::nullopt;
  if (rows) return table_of(*rows).write(page);
  add_block(page, code_block(latex, "latex"), sanitize_cell(read_latex_cell(latex).source).prose);
}

}  // namespace foveal::markdown
