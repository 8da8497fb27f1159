#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "text/markdown/page.h"

namespace foveal::markdown {

/// A grid of cells, whose rows may differ in length.
class Table {
 public:
  /// The neighbour that a cell is merged with.
  enum class Merge { kNone, kLeft, kUp };

  /// A cell with text of its own is never merged.
  void add_cell(const PageText& text, Merge merge = Merge::kNone);
  /// Does nothing in an empty row.
  void end_row();
  /// The column of the next cell.
  std::size_t column() const { return rows_.back().size(); }

  /// Writes a pipe table, headed by the first row. That has no merged cells, so their text is repeated in each place.
  void write(PageText& page) const;

 private:
  /// Each place in `rows_` is an index into `texts_`, whose first text is empty.
  std::vector<std::string> texts_ = {""};
  std::vector<std::vector<std::size_t>> rows_ = {{}};
  std::string prose_;
};

}  // namespace foveal::markdown
