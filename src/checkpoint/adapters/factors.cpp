#include "checkpoint/adapters/factors.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "checkpoint/adapters/parameter_names.h"

namespace foveal {
namespace {

/// Loads as float32, and refuses values that would spoil every answer. A matrix may be stacked from a hundred slices of
/// one tensor, so all that are loaded together share one copy.
LazyTensor as_factor(const LazyTensor& stored, const Adapter& adapter, const std::string& tensor) {
  const auto in_use = std::make_shared<std::weak_ptr<const std::byte>>();
  const auto load = [=, &adapter]() -> HostTensor {
    if (const auto bytes = in_use->lock()) {
      return {DType::kFloat32, stored.rows, stored.columns, stored.columns * std::int64_t{sizeof(float)}, bytes};
    }
    std::vector<float> values = stored.to_floats();
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      refuse("in {}, {} has values that are not finite; use a checkpoint from before the training diverged",
             adapter.folder().string(), tensor);
    }
    HostTensor floats = HostTensor::from_floats(std::move(values), stored.rows);
    *in_use = floats.bytes;
    return floats;
  };
  return {stored.rows, stored.columns, load};
}

LazyTensor read_factor(const Adapter& adapter, const std::string& tensor, const Shape& expected) {
  adapter.expect(tensor, expected);
  return as_factor(adapter.tensors().read(tensor, Slice::whole(expected)), adapter, tensor);
}

/// A convolution's A has its kernel, and its B has a kernel of one value.
LowRankUpdate read_linear_update(const Adapter& adapter, const ParameterChange& change, const Shape& shape) {
  const int rank = adapter.config().rank_of(change.target);
  Shape a = shape;
  a[0] = rank;
  Shape b = {shape[0], rank};
  b.resize(shape.size(), 1);
  LowRankUpdate update{read_factor(adapter, change.b, b), read_factor(adapter, change.a, a),
                       adapter.config().scale_of(change.target)};
  if (!change.magnitudes.empty()) {
    Shape magnitudes = {1, shape[0]};
    magnitudes.resize(shape.size(), 1);
    update.magnitudes = read_factor(adapter, change.magnitudes, shape.size() == 2 ? Shape{shape[0]} : magnitudes);
  }
  return update;
}

LowRankUpdate read_embedding_update(const Adapter& adapter, const ParameterChange& change, const Shape& shape) {
  const int rank = adapter.config().rank_of(change.target);
  LowRankUpdate update{read_factor(adapter, change.embedding_a, {rank, shape[0]}).transposed(),
                       read_factor(adapter, change.embedding_b, {shape[1], rank}).transposed(),
                       adapter.config().scale_of(change.target)};
  if (!change.magnitudes.empty()) {
    update.magnitudes = read_factor(adapter, change.magnitudes, {shape[1]});
    update.has_column_magnitudes = true;
  }
  return update;
}

/// Fused experts have one B, whose columns go through all the experts for each rank. One expert's values are thus
/// evenly spaced, and are read as a single column.
LazyTensor columns_of_expert(const HostTensor& b, int first_row, int rows, int expert, int experts) {
  const int rank = b.columns / experts;
  const std::int64_t value_bytes = size_of(b.type);
  const HostTensor column{.type = b.type,
                          .rows = rows * rank,
                          .columns = 1,
                          .stride_bytes = experts * value_bytes,
                          .bytes = {b.bytes, b.bytes.get() + first_row * b.stride_bytes + expert * value_bytes}};
  return {rows, rank, [=] { return HostTensor::from_floats(column.to_floats(), rows); }};
}

/// Whether A takes the experts' outputs and B gives their inputs. Square experts leave it to the layer's other pair.
bool has_swapped_factors(const Adapter& adapter, const ParameterChange& change, const Shape& shape, int parts) {
  const auto columns_of = [&](const std::string& a) { return adapter.tensors().shape(a).value_or(Shape{0}).back(); };
  if (!adapter.config().may_swap_expert_factors()) return false;
  if (parts * shape[0] != shape[1]) return columns_of(change.a) == parts * shape[0];
  const std::string module = change.target.substr(0, change.target.rfind('.'));
  const auto other = adapter.changes().find(module + (parts == 1 ? kFusedGateUp : kFusedDown));
  if (other == adapter.changes().end() || other->second.a.empty()) {
    refuse(
        "{} is from a PEFT before 0.19.1, which leaves open how {} is turned; merge it with the PEFT that trained it",
        adapter.folder().string(), change.target);
  }
  // The inputs of either projection are as many as the rows of the other's matrices.
  return columns_of(other->second.a) != shape[0];
}

}  // namespace

std::optional<LowRankUpdate> read_update(const Adapter& adapter, const ParameterChange& change, const Shape& shape) {
  if (!change.added_bias.empty()) {
    return LowRankUpdate{HostTensor::from_floats({1}, 1), read_factor(adapter, change.added_bias, {shape.back()}),
                         adapter.config().scale_of(change.target)};
  }
  if (change.a.empty() && change.embedding_a.empty()) return {};
  if (shape.size() < 2 || (!change.embedding_a.empty() && (shape.size() > 2 || !change.a.empty()))) {
    refuse("{} has factors for {}, which is another kind of layer; name the model that the adapter was trained on",
           adapter.folder().string(), change.target);
  }
  return change.a.empty() ? read_embedding_update(adapter, change, shape) : read_linear_update(adapter, change, shape);
}

std::vector<LowRankUpdate> read_expert_updates(const Adapter& adapter, const ParameterChange& change,
                                               const Shape& shape, int experts, int parts) {
  const int rank = adapter.config().rank_of(change.target);
  const float scale = adapter.config().scale_of(change.target);
  const std::int64_t ranks = std::int64_t{rank} * experts;
  const bool is_swapped = has_swapped_factors(adapter, change, shape, parts);
  const Shape shape_of_b = {is_swapped ? shape[1] : parts * shape[0], ranks};
  adapter.expect(change.a, {ranks, is_swapped ? parts * shape[0] : shape[1]});
  adapter.expect(change.b, shape_of_b);
  // Each expert touches every page of B, so all share one mapping.
  HostTensor b = adapter.tensors().read(change.b, Slice::whole(shape_of_b)).load();
  if (b.scales) b = HostTensor::from_floats(b.to_floats(), b.rows);

  const Slice whole = Slice::whole(shape);
  std::vector<LowRankUpdate> updates;
  for (int expert = 0; expert < experts; ++expert) {
    const auto of_a = [&](int first, int count) {
      return as_factor(adapter.tensors().read(change.a, {expert * rank, rank, first, count}), adapter, change.a);
    };
    const auto of_b = [&](int first, int count) {
      return as_factor(columns_of_expert(b, first, count, expert, experts), adapter, change.b);
    };
    for (int output = 0; output < parts * whole.rows; output += whole.rows) {
      if (is_swapped) {
        updates.push_back({of_a(output, whole.rows).transposed(), of_b(0, whole.columns).transposed(), scale});
      } else {
        updates.push_back({of_b(output, whole.rows), of_a(0, whole.columns), scale});
      }
    }
  }
  return updates;
}

std::optional<TokenRows> read_token_rows(const Adapter& adapter, const ParameterChange& change, const Shape& shape) {
  if (change.token_rows.empty()) return {};
  const std::vector<int> tokens = adapter.config().trainable_tokens_of(change.target);
  const Slice whole = Slice::whole(shape);
  for (const int token : tokens) {
    if (token >= 0 && token < whole.rows) continue;
    refuse("{} trains token {}, and the model has only {}; save the adapter with save_embedding_layers=True",
           adapter.folder().string(), token, whole.rows);
  }
  return TokenRows{tokens, read_factor(adapter, change.token_rows, {std::ssize(tokens), whole.columns})};
}

}  // namespace foveal
