#include "nn/encoder/tower.h"

#include <numeric>

#include "base/units.h"

namespace foveal {
namespace {

/// Even on few threads, a slice must pay for reading the matrices again.
int most_slice_rows(int threads) { return std::max(ample_encoder_rows(threads), 768); }

void append_places_in_token_order(const Patches& patches, int merge, std::vector<Position>& places) {
  for (int top = 0; top < patches.grid_rows; top += merge) {
    for (int left = 0; left < patches.grid_columns; left += merge) {
      for (int i = 0; i < merge * merge; ++i) {
        const int row = top + i / merge;
        places.push_back({.row = static_cast<float>(row), .column = static_cast<float>(left + i % merge)});
      }
    }
  }
}

std::vector<EncoderPass::Slice> slices_of_whole_tokens(int patches, int patches_per_token, int threads) {
  const int even = ceil_div(patches, ceil_div(patches, most_slice_rows(threads)));
  const int rows = round_up(even, std::lcm(patches_per_token, kTowerRowUnit));
  std::vector<EncoderPass::Slice> slices;
  for (int first = 0; first < patches; first += rows) slices.push_back({first, std::min(rows, patches - first)});
  return slices;
}

}  // namespace

Tower::Tower(TowerConfig tower) : config(std::move(tower)) {
  if (config.rope_base > 0) rope_ = Rope::axial(config.head_size(), config.rope_base);
}

void Tower::check(const EncoderTask& task) const {
  const auto& patches = std::get<Patches>(task.input);
  if (patches.values.size() != std::size_t{1} * patches.count() * config.patch_values() ||
      patches.count() != task.out.rows * rows_per_token() || patches.grid_rows % config.merge != 0 ||
      patches.grid_columns % config.merge != 0) {
    refuse("the processor's settings give other patches than config.json means; make them agree");
  }
}

Job Tower::encode(Backend& backend, Arena& arena, std::vector<EncoderTask> tasks) const {
  std::vector<Position> places;
  for (const EncoderTask& task : tasks) {
    check(task);
    append_places_in_token_order(std::get<Patches>(task.input), config.merge, places);
  }
  EncoderPass pass(backend, arena, *this, tasks, config.width, config.heads, &Backend::make_tower_cache);
  if (rope_) rope_->write_rotations(backend, places, pass.add_rotations());
  const int count = pass.all().rows;
  const int per_token = rows_per_token();
  const std::vector<EncoderPass::Slice> slices =
      tasks.size() > 1 ? std::vector{pass.all()} : slices_of_whole_tokens(count, per_token, backend.pool().size());

  for (const auto slice : slices) {
    for (const EncoderPass::Piece& piece : pass.pieces_of(slice)) {
      const Patches& patches = std::get<Patches>(tasks[piece.input].input);
      const auto own_places = std::span(places).subspan(slice.first + piece.in_slice.first, piece.in_slice.rows);
      const Tensor x = piece.in_slice.of(pass.stream(slice));
      pass.run([&](Step& s) { embed(s, patches, piece.in_input.first, own_places, x); });
    }
    co_yield 0.0;
  }
  for (EncoderTask& task : tasks) task.input = {};

  for (int block = 0; block < config.layers; ++block) {
    const auto progress = [&](int rows) { return (block + static_cast<double>(rows) / count) / config.layers; };
    for (const auto slice : slices) {
      pass.run([&](Step& s) { blocks[block].write_keys(s, pass, slice); });
      co_yield progress(0);
    }
    for (const auto slice : slices) {
      pass.run([&](Step& s) { blocks[block].attend_and_mix(s, pass, slice); });
      for (const auto& [input, in_input, in_slice] : pass.pieces_of(slice)) {
        const Tensor x = in_slice.of(pass.stream(slice));
        const Tensor tokens = tasks[input].out.slice_rows(in_input.first / per_token, in_input.rows / per_token);
        pass.run([&](Step& s) { after_block(s, block, x, tokens); });
      }
      co_yield progress(slice.first + slice.rows);
    }
  }
}

}  // namespace foveal
