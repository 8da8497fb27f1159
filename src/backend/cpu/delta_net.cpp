#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/cpu_backend.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

/// Some strips of one value head, for one sequence.
struct StripTask {
  StateSequence sequence;
  int head;
  int first_strip;
  int end_strip;
  float* scratch;
};

/// One call of a delta net. A task convolves its own queries, keys and values, a block of tokens at a time, so that
/// they are still in its core's cache when the recurrence reads them.
struct DeltaNetCall {
  static constexpr int kBlockTokens = 64;

  /// A row of a task's scratch has a token's query, key and value, and then its decay and strength.
  static int scratch_stride(const DeltaNetShape& shape) {
    return round_up(2 * shape.key_size + shape.value_size + 2, 16);
  }

  float* history_in(int slot) const { return states.row(slot) + shape.matrix_values(); }

  /// The input `age` tokens before `row`, which for an early row is in the state that `run` starts from.
  const float* input_before(const StateRun& run, int row, int age) const {
    if (row - age >= run.first_row) return input.channels.row(row - age);
    if (run.from == StateRun::kEmpty) return nullptr;
    return history_in(run.from) + (shape.window - 1 - (run.first_row - (row - age))) * shape.channels();
  }

  /// Takes `size` channels of one row, and scales the result to `length` unless that is 0.
  void convolve(const StateRun& start, int row, int channel, int size, float length, float* to) const {
    constexpr int kRowsAhead = 6;
    HeadConvolution job{.ahead = input.channels.row(std::min(row + kRowsAhead, out.rows - 1)) + channel,
                        .taps = weights.taps.data + channel,
                        .tap_stride = weights.taps.stride,
                        .window = shape.window,
                        .size = size,
                        .length = length,
                        .epsilon = kHeadLengthEpsilon,
                        .out = to};
    for (int tap = 0; tap < shape.window; ++tap) {
      const float* found = input_before(start, row, shape.window - 1 - tap);
      job.inputs[tap] = found != nullptr ? found + channel : nullptr;
    }
    kernels.convolve(job);
  }

  void convolve_block(const StripTask& task, int first_row, int rows) const {
    const StateRun& start = task.sequence.front();
    const int key_channel = task.head / (shape.value_heads / shape.key_heads) * shape.key_size;
    const int first_column = task.first_strip * kStripColumns;
    const int columns = std::min(task.end_strip * kStripColumns, shape.value_size) - first_column;
    const int value_channel = 2 * shape.key_width() + task.head * shape.value_size + first_column;
    const float query_length = 1 / std::sqrt(static_cast<float>(shape.key_size));
    float* to = task.scratch;
    for (int row = first_row; row < first_row + rows; ++row, to += scratch_stride(shape)) {
      float* values = to + 2 * shape.key_size;
      convolve(start, row, key_channel, shape.key_size, query_length, to);
      convolve(start, row, shape.key_width() + key_channel, shape.key_size, 1, to + shape.key_size);
      convolve(start, row, value_channel, columns, 0, values + first_column);
      values[shape.value_size] = decay_of(input.decays.row(row)[task.head], weights, task.head);
      values[shape.value_size + 1] = 1 / (1 + std::exp(-input.strengths.row(row)[task.head]));
    }
  }

  void recur(const StripTask& task, const StateRun& block) const {
    const float* values = task.scratch + 2 * shape.key_size;
    for (int strip = task.first_strip; strip < task.end_strip; ++strip) {
      const int first_column = strip * kStripColumns;
      const int place = (task.head * shape.strips() + strip) * kStripColumns * shape.key_size;
      kernels.recur({.from = block.from == StateRun::kEmpty ? nullptr : states.row(block.from) + place,
                     .to = states.row(block.to) + place,
                     .key_size = shape.key_size,
                     .columns = std::min(kStripColumns, shape.value_size - first_column),
                     .tokens = block.rows,
                     .query = task.scratch,
                     .key = task.scratch + shape.key_size,
                     .value = values + first_column,
                     .decay_and_strength = values + shape.value_size,
                     .stride = scratch_stride(shape),
                     .out = out.row(block.first_row) + task.head * shape.value_size + first_column,
                     .out_stride = out.stride});
    }
  }

  void mix(const StripTask& task) const {
    for (const StateRun& run : task.sequence) {
      for (int done = 0; done < run.rows; done += kBlockTokens) {
        const StateRun block{run.first_row + done, std::min(kBlockTokens, run.rows - done),
                             done == 0 ? run.from : run.to, run.to};
        convolve_block(task, block.first_row, block.rows);
        recur(task, block);
      }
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
  Tensor out;
};

}  // namespace

void CpuBackend::gate_by_sigmoid(Tensor gates, Tensor x) {
  invariant(gates.rows == x.rows && (gates.columns == 1 || gates.columns == x.columns));
  const Profiler::Timer timer(
      profiler_,
      {.name = "sigmoid gate", .rows = x.rows, .shape = {x.columns}, .bytes = 4.0 * (x.size() + gates.size())});
  pool().for_each(x.rows, 4 * x.columns, [&](int row) {
    kernels_.gate_by_sigmoid(gates.row(row), gates.columns == 1, x.row(row), x.columns);
  });
}

void CpuBackend::delta_net(const DeltaNetInput& input, const DeltaNetWeights& weights, Tensor states,
                           std::span<const StateRun> runs, Tensor out) {
  const DeltaNetShape& shape = weights.shape;
  invariant(shape.window <= kMostWindow && input.channels.columns == shape.channels() &&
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

  const DeltaNetCall call{kernels_.delta_net, shape, input, weights, states, out};
  const int scratch_values = DeltaNetCall::kBlockTokens * DeltaNetCall::scratch_stride(shape);
  auto* scratch = reinterpret_cast<float*>(delta_net_scratch_.at_least(sizeof(float) * scratch_values * pool().size()));

  // Each part of a head convolves the query and the key again, so heads are split only to give every thread two tasks.
  const int task_strips = ceil_div(shape.strips(), ceil_div(2 * pool().size(), shape.value_heads));
  const int parts = ceil_div(shape.strips(), task_strips);
  pool().run(count * shape.value_heads * parts, [&](int task, int thread) {
    const auto [sequence, head] = std::div(task / parts, shape.value_heads);
    const int first_strip = task % parts * task_strips;
    call.mix({sequences[sequence], head, first_strip, std::min(first_strip + task_strips, shape.strips()),
              scratch + thread * scratch_values});
  });

  // Only now does nothing read the old history any more.
  pool().for_each(count + out.rows, 4 * out.columns,
                  [&](int item) { item < count ? call.save_history(sequences[item]) : call.normalise(item - count); });
}

}  // namespace foveal::cpu
