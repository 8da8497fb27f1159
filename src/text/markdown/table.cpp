#include "text/markdown/table.h"

#include <algorithm>

#include "base/ascii.h"
#include "text/markdown/blocks.h"
#include "text/markdown/escape.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

/// Repeated text and padding may each make a table so many times larger. Without a bound, a model that loops could
/// make it grow with the square of the answer.
constexpr std::size_t kMostTableGrowth = 64;

}  // namespace

void Table::add_cell(const PageText& text, Merge merge) {
  std::string cell;
  for (const char c : one_line(text.markdown)) cell.append(c == '|' ? "\\" : "").push_back(c);
  std::size_t index = 0;
  if (!cell.empty()) {
    index = texts_.size();
    texts_.push_back(std::move(cell));
    if (!trim(text.prose).empty()) prose_.append(ends_with_any(prose_, "\n") ? "" : " ").append(trim(text.prose));
  } else if (merge == Merge::kLeft && column() > 0) {
    index = rows_.back().back();
  } else if (merge == Merge::kUp && rows_.size() > 1) {
    const auto& above = rows_[rows_.size() - 2];
    if (column() < above.size()) index = above[column()];
  }
  rows_.back().push_back(index);
}

void Table::end_row() {
  if (column() == 0) return;
  rows_.emplace_back();
  prose_ += '\n';
}

void Table::write(PageText& page) const {
  if (texts_.size() == 1) return;
  std::size_t width = 0;
  std::size_t places = 0;
  for (const auto& row : rows_) {
    width = std::max(width, row.size());
    places += row.size();
  }
  const bool pads_rows = width * rows_.size() <= kMostTableGrowth * places;
  std::size_t spare_bytes = 0;
  for (const std::string& text : texts_) spare_bytes += kMostTableGrowth * text.size();

  std::string table;
  std::vector<bool> is_written(texts_.size());
  for (const auto& row : rows_) {
    if (row.empty()) continue;
    const bool is_head = table.empty();
    for (const std::size_t index : row) {
      std::string_view text = texts_[index];
      if (is_written[index]) {
        if (text.size() > spare_bytes) text = {};
        spare_bytes -= text.size();
      }
      is_written[index] = true;
      table.append("| ").append(text).append(" ");
    }
    // A renderer fills up short rows, but drops the cells that lie beyond the head.
    for (std::size_t at = row.size(); (is_head || pads_rows) && at < width; ++at) table += "|  ";
    table += "|\n";
    if (!is_head) continue;
    for (std::size_t at = 0; at < width; ++at) table += "|---";
    table += "|\n";
  }
  add_block(page, table, prose_);
}

}  // namespace foveal::markdown
