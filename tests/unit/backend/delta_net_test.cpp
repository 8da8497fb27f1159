#include "backend/each_backend.h"

namespace foveal {
namespace {

/// Two sequences, the second of which starts at the row `kSecond`. It is longer than two of the CPU's blocks.
struct Recurrence {
  static constexpr int kRows = 160;
  static constexpr int kSecond = 24;
  static constexpr int kSlots = 4;

  explicit Recurrence(DeltaNetShape sizes)
      : shape(sizes),
        channels(Rows::random(kRows, shape.channels(), 1)),
        gates(Rows::random(kRows, shape.value_width(), 2)),
        strengths(Rows::random(kRows, shape.value_heads, 3)),
        decays(Rows::random(kRows, shape.value_heads, 4)),
        taps(Rows::random(shape.window, shape.channels(), 5)),
        rates(Rows::random(1, shape.value_heads, 6, 0.1F, 1)),
        biases(Rows::random(1, shape.value_heads, 7, 3, -2)),
        gain(Rows::random(1, shape.value_size, 8, 0.25F, 1)),
        states(kSlots, shape.state_values()),
        out(kRows, shape.value_width()) {
    decays.at(9, 0) = 200;
  }

  /// The runs' rows count from `first_row`.
  void step(Backend& backend, int first_row, const std::vector<StateRun>& runs) {
    const int count = runs.back().first_row + runs.back().rows;
    const auto part = [&](Rows& rows) { return rows.tensor().slice_rows(first_row, count); };
    backend.delta_net(
        {.channels = part(channels), .gates = part(gates), .strengths = part(strengths), .decays = part(decays)},
        {shape, taps.tensor(), rates.tensor(), biases.tensor(), gain.tensor(), 1e-6F}, states.tensor(), runs,
        part(out));
  }

  std::vector<float> in_one_batch(Backend& backend) {
    step(backend, 0, {{0, kSecond, StateRun::kEmpty, 0}, {kSecond, kRows - kSecond, StateRun::kEmpty, 1}});
    return out.values();
  }

  std::vector<float> in_chunks(Backend& backend, int chunk) {
    for (const auto& [start, end] : {std::pair(0, kSecond), std::pair(kSecond, kRows)}) {
      for (int row = start; row < end; row += chunk) {
        step(backend, row, {{0, std::min(chunk, end - row), row == start ? StateRun::kEmpty : 2, 2}});
      }
    }
    return out.values();
  }

  DeltaNetShape shape;
  Rows channels;
  Rows gates;
  Rows strengths;
  Rows decays;
  Rows taps;
  Rows rates;
  Rows biases;
  Rows gain;
  Rows states;
  Rows out;
};

constexpr DeltaNetShape kShapes[] = {{1, 2, 128, 128, 4}, {2, 6, 20, 37, 4}, {7, 7, 5, 3, 1}, {1, 1, 16, 32, 8}};

class DeltaNet : public EachBackend {
  void SetUp() override {
    if (is_cuda()) GTEST_SKIP() << "Models with a delta net are refused on CUDA.";
  }
};

TEST_P(DeltaNet, MatchesTheReference) {
  for (const DeltaNetShape& shape : kShapes) {
    EXPECT_LT(relative_error(Recurrence(shape).in_one_batch(*backend()), Recurrence(shape).in_one_batch(reference)),
              1e-5)
        << shape.key_size;
  }
}

TEST_P(DeltaNet, GivesTheSameBitsForAnyChunksAndThreads) {
  for (const DeltaNetShape& shape : kShapes) {
    const std::vector<float> expected = Recurrence(shape).in_one_batch(*backend(Precision::kFull, 1));
    for (const int chunk : {1, 2, 7}) {
      EXPECT_EQ(Recurrence(shape).in_chunks(*backend(Precision::kFull, chunk), chunk), expected) << shape.key_size;
    }
  }
}

TEST_P(DeltaNet, LeavesSnapshotsThatASequenceCanGoOnFrom) {
  auto tested = backend();
  for (const DeltaNetShape& shape : kShapes) {
    const std::vector<float> expected = Recurrence(shape).in_one_batch(*tested);
    Recurrence test(shape);
    test.step(*tested, 0,
              {{0, 10, StateRun::kEmpty, 0}, {10, 1, 0, 1, 1}, {11, 13, 1, 2, 1}, {24, 136, StateRun::kEmpty, 3}});
    EXPECT_EQ(test.out.values(), expected);
    for (const auto& [snapshot, row] : {std::pair(0, 10), std::pair(1, 11), std::pair(0, 10)}) {
      test.step(*tested, row, {{0, Recurrence::kSecond - row, snapshot, 3}});
      EXPECT_EQ(test.out.values(), expected) << row;
    }
  }
}

TEST_P(DeltaNet, GatesEachValueOrAWholeRowBySigmoid) {
  for (const int gates_in_row : {1, 77}) {
    Rows gates = Rows::random(5, gates_in_row, 1, 4);
    gates.at(0, 0) = -200;
    gates.at(1, 0) = 200;
    Rows found = Rows::random(5, 77, 2);
    Rows expected = found;
    backend()->gate_by_sigmoid(gates.tensor(), found.tensor());
    reference.gate_by_sigmoid(gates.tensor(), expected.tensor());
    EXPECT_LT(relative_error(found.values(), expected.values()), 1e-6);
  }
}

FOVEAL_ON_EACH_BACKEND(DeltaNet);

}  // namespace
}  // namespace foveal
