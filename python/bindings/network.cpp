#include "foveal/network.h"

#include "bindings/arrays.h"
#include "bindings/loading.h"

namespace foveal::python {
namespace {

using Grid = std::tuple<int, int, int>;
using NetworkHandle = Handle<Network>;

PatchGrid grid_of(const Grid& grid) { return std::make_from_tuple<PatchGrid>(grid); }

nb::tuple describe(const NetworkHandle& handle) {
  const auto [shape, marks] =
      handle.use([](Network& network, WithoutGil&) { return std::pair(network.shape(), network.placeholders()); });
  return nb::make_tuple(nb::make_tuple(shape.width, shape.vocabulary, shape.context, shape.patch_values, shape.mel_bins,
                                       shape.kv_bytes_per_token, shape.kv_tokens_that_fit),
                        nb::make_tuple(marks.image, marks.video, marks.audio, marks.merge, marks.positions_per_second),
                        nb::make_tuple(shape.state_bytes, shape.states_that_fit));
}

auto forward(const NetworkHandle& handle, const Ints& tokens, const Floats& positions,
             const std::vector<std::tuple<int, int, Ints, int>>& sequences,
             const std::vector<std::tuple<Features, int, int, int>>& splices, const Ints& wanted_rows) {
  ForwardBatch batch{.tokens = copy_of(tokens), .positions = copy_of(positions), .wanted_rows = copy_of(wanted_rows)};
  for (const auto& [rows, cached, blocks, state] : sequences) {
    batch.sequences.push_back({rows, cached, copy_of(blocks), state});
  }
  for (const auto& splice : splices) batch.splices.push_back(std::make_from_tuple<Splice>(splice));
  auto [hidden, width] = handle.use(
      [&](Network& network, WithoutGil&) { return std::pair(network.forward(batch), network.shape().width); });
  return rows_of(std::move(hidden), width);
}

auto compute_logits(const NetworkHandle& handle, const Floats& hidden) {
  auto [logits, vocabulary] = handle.use([&](Network& network, WithoutGil&) {
    return std::pair(network.compute_logits(span_of(hidden)), network.shape().vocabulary);
  });
  return rows_of(std::move(logits), vocabulary);
}

Features encode_frames(const NetworkHandle& handle, const Floats& patches, const Grid& grid) {
  return handle.use([&](Network& network, WithoutGil& gil) {
    return network.encode_frames(span_of(patches), grid_of(grid), [&](double) { gil.check_signals(); });
  });
}

Features encode_sound(const NetworkHandle& handle, const Floats& mel) {
  return handle.use([&](Network& network, WithoutGil& gil) {
    return network.encode_sound(span_of(mel), [&](double) { gil.check_signals(); });
  });
}

auto positions_of(const Ints& tokens, const std::tuple<int, int, int, int, double>& marks,
                  const std::vector<Grid>& images, const std::vector<Grid>& videos,
                  const std::vector<double>& seconds_per_frame) {
  MediaGrids grids{.seconds_per_frame = seconds_per_frame};
  for (const Grid& grid : images) grids.images.push_back(grid_of(grid));
  for (const Grid& grid : videos) grids.videos.push_back(grid_of(grid));
  return rows_of(mrope_positions(copy_of(tokens), std::make_from_tuple<Placeholders>(marks), grids), 1);
}

}  // namespace

void bind_network(nb::module_& module) {
  nb::class_<Features>(module, "Features").def_prop_ro("tokens", &Features::tokens);
  nb::class_<NetworkHandle>(module, "Network")
      .def("describe", describe)
      .def("allocate_cache",
           [](const NetworkHandle& handle, int blocks, int block_size, int states) {
             handle.use([&](Network& network, WithoutGil&) { network.allocate_cache(blocks, block_size, states); });
           })
      .def("forward", forward)
      .def("compute_logits", compute_logits)
      .def("encode_frames", encode_frames)
      .def("encode_sound", encode_sound)
      .def("close", &NetworkHandle::close);
  module.def("load_network", [](nb::handle loading) { return Loading(loading).load<Network>(); });
  module.def("mrope_positions", positions_of);
}

}  // namespace foveal::python
