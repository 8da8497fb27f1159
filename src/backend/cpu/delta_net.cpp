#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/cpu_backend.h"

namespace foveal::cpu {
namespace {

/// One call of a delta net. It has three stages, whose tasks are independent within each.
struct DeltaNetCall {
  /// A row of `mixed` has the convolved channels, and then each value head's decay and strength. Its length is an odd
  /// number of cache lines, so that the rows of one head do not crowd into a few sets of the cache.
  static int mixed_stride(const DeltaNetShape& shape) {
    return (ceil_div(shape.channels() + 2 * shape.value_heads, 16) | 1) * 16;
  }

  int heads() const { return 2 * shape.key_heads + shape.value_heads; }
  float* history_in(int slot) const { return states.row(slot) + shape.matrix_values(); }

  /// The input `age` tokens before `row`, which for an early row is in the state that `run` starts from.
  const float* input_before(const StateRun& run, int row, int age) const {
    if (row - age >= run.first_row) return input.channels.row(row - age);
    if (run.from == StateRun::kEmpty) return nullptr;
    return history_in(run.from) + (shape.window - 1 - (run.first_row - (row - age))) * shape.channels();
  }

  /// Heads count through the queries, the keys and the values. `start` is the first run of the row's sequence.
  void convolve(const StateRun& start, int row, int first_head, int end_head) const {
    const float* inputs[kMostTaps];
    for (int tap = 0; tap < shape.window; ++tap) inputs[tap] = input_before(start, row, shape.window - 1 - tap);
    for (int head = first_head; head < end_head; ++head) {
      const int value_head = head - 2 * shape.key_heads;
      const int channel =
          value_head < 0 ? head * shape.key_size : 2 * shape.key_width() + value_head * shape.value_size;
      HeadConvolution job{.taps = weights.taps.data + channel,
                          .tap_stride = weights.taps.stride,
                          .window = shape.window,
                          .size = value_head < 0 ? shape.key_size : shape.value_size,
                          .length = value_head < 0 ? 1.0F : 0.0F,
                          .epsilon = kHeadLengthEpsilon,
                          .out = mixed.row(row) + channel};
      if (head < shape.key_heads) job.length = 1 / std::sqrt(static_cast<float>(shape.key_size));
      for (int tap = 0; tap < shape.window; ++tap)
        job.inputs[tap] = inputs[tap] != nullptr ? inputs[tap] + channel : nullptr;
      kernels.convolve(job);
      if (value_head < 0) continue;
      float* gates = mixed.row(row) + shape.channels() + 2 * value_head;
      gates[0] = decay_of(input.decays.row(row)[value_head], weights, value_head);
      gates[1] = 1 / (1 + std::exp(-input.strengths.row(row)[value_head]));
    }
  }

  void recur(StateSequence sequence, int strip) const {
    const auto [head, strip_in_head] = std::div(strip, shape.strips());
    const int first_column = strip_in_head * kStripColumns;
    const int key_channel = head / (shape.value_heads / shape.key_heads) * shape.key_size;
    const int value_channel = head * shape.value_size + first_column;
    const int place = strip * kStripColumns * shape.key_size;
    for (const StateRun& run : sequence) {
      const float* row = mixed.row(run.first_row);
      kernels.recur({.from = run.from == StateRun::kEmpty ? nullptr : states.row(run.from) + place,
                     .to = states.row(run.to) + place,
                     .key_size = shape.key_size,
                     .columns = std::min(kStripColumns, shape.value_size - first_column),
                     .tokens = run.rows,
                     .query = row + key_channel,
                     .key = row + shape.key_width() + key_channel,
                     .value = row + 2 * shape.key_width() + value_channel,
                     .decay_and_strength = row + shape.channels() + 2 * head,
                     .stride = mixed.stride,
                     .out = out.row(run.first_row) + value_channel,
                     .out_stride = out.stride});
    }
  }

  /// The oldest input goes first, so that a state can move on in place.
  void save_history(StateSequence sequence) const {
    const std::size_t bytes = sizeof(float) * shape.channels();
    for (const StateRun& run : sequence) {
      for (int age = shape.window - 1; age > 0; --age) {
        float* saved = history_in(run.to) + (shape.window - 1 - age) * shape.channels();
        const float* found = input_before(run, run.first_row + run.rows, age);
        found != nullptr ? std::memcpy(saved, found, bytes) : std::memset(saved, 0, bytes);
      }
    }
  }

  void normalise(int row) const {
    for (int channel = 0; channel < shape.value_width(); channel += shape.value_size) {
      kernels.gated_norm(out.row(row) + channel, weights.gain.data, input.gates.row(row) + channel, weights.epsilon,
                         shape.value_size);
    }
  }

  const DeltaNetKernels& kernels;
  const DeltaNetShape& shape;
  const DeltaNetInput& input;
  const DeltaNetWeights& weights;
  Tensor states;
  Tensor mixed;
  Tensor out;
};

}  // namespace

void CpuBackend::gate_by_sigmoid(Tensor gates, Tensor x) {
  invariant(gates.rows == x.rows && (gates.columns == 1 || gates.columns == x.columns));
  const Profiler::Timer timer(
      profiler_,
      {.name = "sigmoid gate", .rows = x.rows, .shape = {x.columns}, .bytes = 4.0 * (x.size() + gates.size())});
  for_rows(x.rows,
           [&](int row) { kernels_.gate_by_sigmoid(gates.row(row), gates.columns == 1, x.row(row), x.columns); });
}

void CpuBackend::delta_net(const DeltaNetInput& input, const DeltaNetWeights& weights, Tensor states,
                           std::span<const StateRun> runs, Tensor out) {
  const DeltaNetShape& shape = weights.shape;
  invariant(shape.window <= kMostTaps && input.channels.columns == shape.channels() &&
            states.columns == shape.state_values());
  std::vector<StateSequence>& sequences = state_sequences_;
  sequences.clear();
  for (const StateRun& run : runs) {
    if (run.continues == 0) sequences.emplace_back(&run, 0);
    sequences.back() = {sequences.back().data(), &run + 1};
  }
  const int count = static_cast<int>(sequences.size());
  const Profiler::Timer timer(profiler_, {.name = "delta net",
                                          .rows = out.rows,
                                          .shape = {shape.value_heads, shape.value_size},
                                          .bytes = 4.0 * (1.0 * count * shape.state_values() + input.channels.size())});

  const int stride = DeltaNetCall::mixed_stride(shape);
  auto* memory = reinterpret_cast<float*>(delta_net_scratch_.at_least(sizeof(float) * out.rows * stride));
  const DeltaNetCall call{
      kernels_.delta_net, shape, input, weights, states, Tensor::dense(memory, out.rows, stride), out};

  constexpr int kRowsPerTask = 8;
  constexpr int kHeadsPerTask = 16;
  const int head_groups = ceil_div(call.heads(), kHeadsPerTask);
  pool().run(ceil_div(out.rows, kRowsPerTask) * head_groups, [&](int task, int /*thread*/) {
    const int first_row = task / head_groups * kRowsPerTask;
    const int first_head = task % head_groups * kHeadsPerTask;
    for (int row = first_row; row < std::min(first_row + kRowsPerTask, out.rows); ++row) {
      const auto after =
          std::ranges::upper_bound(sequences, row, {}, [](StateSequence own) { return own.front().first_row; });
      call.convolve((after - 1)->front(), row, first_head, std::min(first_head + kHeadsPerTask, call.heads()));
    }
  });

  // Each sequence has a task for each strip, and one for its history, which nothing reads any more.
  const int strips = shape.value_heads * shape.strips();
  pool().run(count * (strips + 1), [&](int task, int /*thread*/) {
    const auto [sequence, strip] = std::div(task, strips + 1);
    strip < strips ? call.recur(sequences[sequence], strip) : call.save_history(sequences[sequence]);
  });

  for_rows(out.rows, [&](int row) { call.normalise(row); });
}

}  // namespace foveal::cpu
