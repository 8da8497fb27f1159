#include "checkpoint/adapters/stored_tensor.h"

#include "checkpoint/adapters/parameter_names.h"

namespace foveal {

StoredTensor StoredTensor::whole(const Checkpoint& checkpoint, const std::string& name) {
  return {.checkpoint = &checkpoint, .name = name, .shape = checkpoint.shape(name).value_or(Shape())};
}

LazyTensor StoredTensor::read(const Slice& slice) const {
  if (!expert) return checkpoint->read(name, slice);
  const int output = first_output + slice.first_row;
  if (!has_inputs_first) return checkpoint->read(name, {output, slice.rows, slice.first_column, slice.columns, expert});
  return checkpoint->read(name, {slice.first_column, slice.columns, output, slice.rows, expert}).transposed();
}

std::vector<StoredTensor> split_experts(const Checkpoint& checkpoint, const std::string& name) {
  constexpr int kMostExperts = 1 << 16;
  const bool is_down = name.ends_with(kFusedDown);
  if (!is_down && !name.ends_with(kFusedGateUp)) return {};
  const std::string module = name.substr(0, name.rfind('.'));
  const Shape gate_up = checkpoint.shape(module + kFusedGateUp).value_or(Shape());
  const Shape down = checkpoint.shape(module + kFusedDown).value_or(Shape());
  if (down.size() != 3 || down[0] > kMostExperts) return {};
  // Either tensor may be square, so only the two together tell the layout.
  const bool has_inputs_first = gate_up == Shape{down[0], down[2], 2 * down[1]};
  if (!has_inputs_first && gate_up != Shape{down[0], 2 * down[2], down[1]}) return {};
  const std::int64_t width = down[has_inputs_first ? 2 : 1];
  const std::int64_t expert_width = down[has_inputs_first ? 1 : 2];

  std::vector<StoredTensor> matrices;
  const Shape shape = is_down ? Shape{width, expert_width} : Shape{expert_width, width};
  for (int expert = 0; expert < down[0]; ++expert) {
    for (int part = 0; part < (is_down ? 1 : 2); ++part) {
      matrices.push_back({&checkpoint, name, shape, expert, part * static_cast<int>(expert_width), has_inputs_first});
    }
  }
  return matrices;
}

}  // namespace foveal
