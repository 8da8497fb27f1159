#pragma once

#include <deque>

#include "nn/step.h"
#include "nn/weights.h"

// Layers for sound that comes in pieces. A row is a moment, and no row's result depends on where the pieces are cut.

namespace foveal {

/// The latest inputs of one stream's convolutions, each of which takes its turn in the same order for every piece.
class ConvolutionState {
 public:
  void start_piece() { turn_ = 0; }
  /// Gives `x` after the `reach` rows that came before it. The first piece has zeros there if it `is_padded`.
  Tensor with_history(Step& s, Tensor x, int reach, bool is_padded);

 private:
  struct History {
    Buffer buffer;
    int rows = 0;
  };

  std::deque<History> histories_;
  std::size_t turn_ = 0;
};

/// Each output sees only its own moment and earlier ones.
class CausalConvolution {
 public:
  CausalConvolution(const Weights& weights, int outputs, int inputs, int taps, int dilation = 1);

  Tensor operator()(Step& s, ConvolutionState& state, Tensor x) const;

 private:
  std::unique_ptr<Matrix> matrix_;
  int reach_;
  int dilation_;
};

/// The same, for each channel by itself.
class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const Weights& weights, int channels, int taps);

  Tensor operator()(Step& s, ConvolutionState& state, Tensor x) const;

 private:
  Buffer taps_;
  Buffer bias_;
};

/// Makes `stride` rows of each, with a kernel that spans `overlap` strides. It gives only the rows that the whole
/// overlap has reached, so the first `overlap - 1` inputs yield nothing.
class TransposedConvolution {
 public:
  TransposedConvolution(const Weights& weights, int outputs, int inputs, int stride, int overlap);

  Tensor operator()(Step& s, ConvolutionState& state, Tensor x) const;

 private:
  std::unique_ptr<Matrix> matrix_;
  int reach_;
  int stride_;
};

/// BigVGAN's periodic activation (arXiv 2206.04658), with its parameters stored as logarithms.
class Snake {
 public:
  Snake(const Weights& weights, int channels);

  Tensor operator()(Step& s, Tensor x) const;

 private:
  Buffer frequencies_;
  Buffer amplitudes_;
};

}  // namespace foveal
