#include "nn/encoder/tower.h"

#include <numeric>

#include "base/units.h"
#include "nn/encoder/pass.h"

namespace foveal {
namespace {

/// Enough rows to pay for reading a matrix and to keep the threads busy, and few enough for their activations to stay
/// in cache.
int most_slice_rows(int threads) { return std::clamp(128 * threads, 768, 4096); }

std::vector<Position> places_in_token_order(const Patches& patches, int merge) {
  std::vector<Position> places;
  for (int top = 0; top < patches.grid_rows; top += merge) {
    for (int left = 0; left < patches.grid_columns; left += merge) {
      for (int i = 0; i < merge * merge; ++i) {
        const int row = top + i / merge;
        places.push_back({.row = static_cast<float>(row), .column = static_cast<float>(left + i % merge)});
      }
    }
  }
  return places;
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

Job Tower::encode(Backend& backend, Arena& arena, EncoderInput input, Tensor out) const {
  auto& patches = std::get<Patches>(input);
  const int count = patches.count();
  const int per_token = config.patches_per_token();
  if (patches.values.size() != std::size_t{1} * count * config.patch_values() || count != out.rows * per_token ||
      patches.grid_rows % config.merge != 0 || patches.grid_columns % config.merge != 0) {
    refuse("the processor's settings give other patches than config.json means; make them agree");
  }
  const KvShape shape = EncoderPass::cache_shape(config.heads, config.head_size(), count);
  EncoderPass image(backend, arena, backend.make_tower_cache(shape), count);
  const std::vector<EncoderPass::Slice> slices = slices_of_whole_tokens(count, per_token, backend.pool().size());
  const std::vector<Position> places = places_in_token_order(patches, config.merge);
  const Buffer stream(backend, count, config.width);
  const Buffer queries(backend, count, config.width);
  const Buffer rotations = rope_ ? Buffer(backend, count, config.head_size()) : Buffer();
  if (rope_) rope_->write_rotations(backend, places, rotations.tensor());

  for (const auto slice : slices) {
    image.run(slice, {}, [&](Step& s) {
      embed(s, patches, slice.first, std::span(places).subspan(slice.first, slice.rows), slice.of(stream.tensor()));
    });
    co_yield 0.0;
  }
  patches = {};

  for (int block = 0; block < config.layers; ++block) {
    const auto progress = [&](int rows) { return (block + static_cast<double>(rows) / count) / config.layers; };
    for (const auto slice : slices) {
      image.run(slice, rotations.tensor(),
                [&](Step& s) { blocks[block].write_keys(s, slice.of(stream.tensor()), slice.of(queries.tensor())); });
      co_yield progress(0);
    }
    for (const auto slice : slices) {
      const Tensor x = slice.of(stream.tensor());
      const Tensor tokens = out.slice_rows(slice.first / per_token, slice.rows / per_token);
      image.run(slice, {}, [&](Step& s) { blocks[block].attend_and_mix(s, x, slice.of(queries.tensor())); });
      image.run(slice, {}, [&](Step& s) { after_block(s, block, x, tokens); });
      co_yield progress(slice.first + slice.rows);
    }
  }
}

}  // namespace foveal
