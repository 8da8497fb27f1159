#include "nn/voice/convolution.h"

#include <algorithm>
#include <cmath>

namespace foveal {
namespace {

/// A matrix of the same values, in which `place_of(row, column)` is the index of each among the stored ones.
template <class PlaceOf>
LazyTensor rearranged(const LazyTensor& stored, int rows, int columns, PlaceOf place_of) {
  const auto load = [=] {
    const auto compute_row = [=, values = std::make_shared<const std::vector<float>>(stored.to_floats())](int row,
                                                                                                          float* out) {
      for (int column = 0; column < columns; ++column) out[column] = (*values)[place_of(row, column)];
    };
    return HostTensor{.rows = rows, .columns = columns, .compute_row = compute_row};
  };
  return {rows, columns, load, stored.order};
}

}  // namespace

Tensor ConvolutionState::with_history(Step& s, Tensor x, int reach, bool is_padded) {
  if (reach == 0) return x;
  if (turn_ == histories_.size()) {
    const History& added = histories_.emplace_back(History{Buffer(s.backend, reach, x.columns), is_padded ? reach : 0});
    s.backend.upload(std::vector<float>(added.buffer.tensor().size()), added.buffer.tensor());
  }
  History& history = histories_[turn_++];
  const Tensor joined = s.arena.take(history.rows + x.rows, x.columns);
  s.backend.copy(history.buffer.tensor().slice_rows(0, history.rows), joined.slice_rows(0, history.rows));
  s.backend.copy(x, joined.slice_rows(history.rows, x.rows));
  history.rows = std::min(reach, joined.rows);
  s.backend.copy(joined.slice_rows(joined.rows - history.rows, history.rows),
                 history.buffer.tensor().slice_rows(0, history.rows));
  return joined;
}

CausalConvolution::CausalConvolution(const Weights& weights, int outputs, int inputs, int taps, int dilation)
    : reach_((taps - 1) * dilation), dilation_(dilation) {
  const auto place_of = [=](std::size_t output, int column) {
    return (output * inputs + column % inputs) * taps + column / inputs;
  };
  matrix_ = weights.pack(
      {.parts = {rearranged(weights.read("weight", {outputs, inputs, taps}), outputs, taps * inputs, place_of)},
       .bias = weights.read("bias", {outputs}).to_floats()});
}

Tensor CausalConvolution::operator()(Step& s, ConvolutionState& state, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, matrix_->outputs);
  const Arena::Scope scope(s.arena);
  s.backend.convolve(state.with_history(s, x, reach_, true), *matrix_, dilation_, out);
  return out;
}

DepthwiseConvolution::DepthwiseConvolution(const Weights& weights, int channels, int taps)
    : taps_(weights.backend(), taps, channels), bias_(weights.vector("bias", channels)) {
  const auto place_of = [=](int tap, std::size_t channel) { return channel * taps + tap; };
  weights.backend().upload(
      rearranged(weights.read("weight", {channels, 1, taps}), taps, channels, place_of).to_floats(), taps_.tensor());
}

Tensor DepthwiseConvolution::operator()(Step& s, ConvolutionState& state, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, x.columns);
  const Arena::Scope scope(s.arena);
  s.backend.convolve_depthwise(state.with_history(s, x, taps_.tensor().rows - 1, true), taps_.tensor(), bias_.tensor(),
                               out);
  return out;
}

// It is an ordinary convolution over `overlap` inputs, whose outputs are a whole stride's rows, end to end. The oldest
// input meets the kernel's last stride.
TransposedConvolution::TransposedConvolution(const Weights& weights, int outputs, int inputs, int stride, int overlap)
    : reach_(overlap - 1), stride_(stride) {
  const int kernel = overlap * stride;
  const auto place_of = [=](int row, std::size_t column) {
    return (column % inputs * outputs + row % outputs) * kernel + (overlap - 1 - column / inputs) * stride +
           row / outputs;
  };
  MatrixSource source{.parts = {rearranged(weights.read("weight", {inputs, outputs, kernel}), stride * outputs,
                                           overlap * inputs, place_of)}};
  const std::vector<float> bias = weights.read("bias", {outputs}).to_floats();
  for (int i = 0; i < stride; ++i) source.bias.insert(source.bias.end(), bias.begin(), bias.end());
  matrix_ = weights.pack(std::move(source));
}

Tensor TransposedConvolution::operator()(Step& s, ConvolutionState& state, Tensor x) const {
  const Tensor joined = state.with_history(s, x, reach_, false);
  const Tensor out = s.arena.take(std::max(0, joined.rows - reach_) * stride_, matrix_->outputs / stride_);
  if (out.rows > 0) s.backend.convolve(joined, *matrix_, 1, out.join_rows(stride_));
  return out;
}

Snake::Snake(const Weights& weights, int channels) {
  constexpr float kLeastDivisor = 1e-9F;
  std::vector<float> frequencies = weights.read("alpha", {channels}).to_floats();
  std::vector<float> amplitudes = weights.read("beta", {channels}).to_floats();
  for (float& frequency : frequencies) frequency = std::exp(frequency);
  for (float& amplitude : amplitudes) amplitude = 1 / (std::exp(amplitude) + kLeastDivisor);
  frequencies_ = Buffer(weights.backend(), frequencies);
  amplitudes_ = Buffer(weights.backend(), amplitudes);
}

Tensor Snake::operator()(Step& s, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, x.columns);
  s.backend.snake(x, frequencies_.tensor(), amplitudes_.tensor(), out);
  return out;
}

}  // namespace foveal
