#include "checkpoint/grouped_tensor.h"

namespace foveal {

LazyTensor slice_of_grouped(const GroupLayout& whole, const Slice& slice, const std::function<HostTensor()>& map) {
  const auto [part, start] = whole.slice(slice.first_column, slice.columns);
  LazyTensor tensor(slice.rows, slice.columns, [=, part = part, start = start] {
    HostTensor loaded = map();
    loaded.rows = slice.rows;
    loaded.columns = slice.columns;
    loaded.read_groups = [=, read_whole = loaded.read_groups](int row, GroupedRow& out) {
      out.resize(whole);
      read_whole(row, out);
      out.keep(part, start);
    };
    loaded.compute_row = [=, read_groups = loaded.read_groups](int row, float* out) {
      thread_local GroupedRow stored;
      read_groups(row, stored);
      stored.write_floats(part, slice.columns, out);
    };
    return loaded;
  });
  tensor.grouping = part;
  return tensor;
}

}  // namespace foveal
