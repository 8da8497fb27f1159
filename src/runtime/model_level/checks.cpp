#include "runtime/model_level/checks.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace foveal {
namespace {

constexpr int kMostBatchRows = 1 << 16;
constexpr int kMostFrameTokens = 1 << 16;
constexpr int kMostGridTokens = 1 << 22;

bool fits(std::int64_t first, std::int64_t count, std::int64_t end) {
  return first >= 0 && count >= 1 && first + count <= end;
}

void check_sequences(const ForwardBatch& batch, int blocks, int block_size) {
  std::int64_t rows = 0;
  for (std::size_t i = 0; i < batch.sequences.size(); ++i) {
    const BatchSequence& sequence = batch.sequences[i];
    const std::int64_t room = std::min<std::int64_t>(std::ssize(sequence.blocks), blocks) * block_size;
    if (!fits(sequence.cached, sequence.rows, room)) {
      refuse("sequences[{}] has {} rows after {} cached tokens, but needs 1 or more, and its blocks hold {} tokens", i,
             sequence.rows, sequence.cached, room);
    }
    check_ids(fmt::format("sequences[{}].blocks", i), sequence.blocks, blocks);
    rows += sequence.rows;
  }
  if (rows != std::ssize(batch.tokens)) {
    refuse("sequences has {} rows in all, but tokens has {}", rows, batch.tokens.size());
  }
}

}  // namespace

void check_ids(std::string_view name, std::span<const int> ids, int end) {
  for (const int id : ids) {
    if (id < 0 || id >= end) refuse("{} has {}, but must be from 0 to {}", name, id, end - 1);
  }
}

void check_values(std::string_view name, std::span<const float> values) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    refuse("{} has NaN or infinite values", name);
  }
}

Size tokens_of(PatchGrid grid, int merge, std::string_view name) {
  const Size size{grid.columns / merge, grid.rows / merge};
  if (std::min({grid.frames, size.width, size.height}) < 1 || grid.rows % merge != 0 || grid.columns % merge != 0) {
    refuse("{} is ({}, {}, {}), but needs 1 frame or more, and rows and columns in multiples of {}", name, grid.frames,
           grid.rows, grid.columns, merge);
  }
  if (size.area() > kMostFrameTokens || grid.frames * size.area() > kMostGridTokens) {
    refuse("{} is past the limit of {} tokens a frame and {} in all", name, kMostFrameTokens, kMostGridTokens);
  }
  return size;
}

void check_states(const ForwardBatch& batch, std::span<const int> tokens_in_states) {
  std::vector<bool> is_taken(tokens_in_states.size());
  for (std::size_t i = 0; i < batch.sequences.size(); ++i) {
    const BatchSequence& sequence = batch.sequences[i];
    check_ids(fmt::format("sequences[{}].state", i), {&sequence.state, 1}, static_cast<int>(is_taken.size()));
    if (is_taken[sequence.state])
      refuse("sequences[{}] has the state {} of another; give each its own", i, sequence.state);
    is_taken[sequence.state] = true;
    if (sequence.cached == 0 || sequence.cached == tokens_in_states[sequence.state]) continue;
    refuse("sequences[{}] has {} cached tokens, but its state has taken {}; go on from there, or start again from 0", i,
           sequence.cached, tokens_in_states[sequence.state]);
  }
}

void check_batch(const ForwardBatch& batch, int vocabulary, int blocks, int block_size) {
  const std::int64_t rows = std::ssize(batch.tokens);
  if (rows < 1 || rows > kMostBatchRows) refuse("tokens has {} rows, but must have 1 to {}", rows, kMostBatchRows);
  check_ids("tokens", batch.tokens, vocabulary);
  if (std::ssize(batch.positions) != 3 * rows) {
    refuse("positions has {} values, but must have 3 for each of the {} tokens", batch.positions.size(), rows);
  }
  check_values("positions", batch.positions);
  check_sequences(batch, blocks, block_size);
  if (std::ssize(batch.wanted_rows) > kMostBatchRows) refuse("wanted_rows has more than {}", kMostBatchRows);
  check_ids("wanted_rows", batch.wanted_rows, static_cast<int>(rows));
  for (std::size_t i = 0; i < batch.splices.size(); ++i) {
    const auto& [features, first_feature, first_row, count] = batch.splices[i];
    if (fits(first_feature, count, features.tokens()) && fits(first_row, count, rows)) continue;
    refuse("splices[{}] takes {} rows from feature {} of {} to row {} of {}, which do not fit", i, count, first_feature,
           features.tokens(), first_row, rows);
  }
}

}  // namespace foveal
