#pragma once

#include <initializer_list>

#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

enum class Bias { kNo, kYes };

/// One of the checkpoint's linear modules.
struct Projection {
  Weights weights;
  int outputs;
};

class Linear {
 public:
  /// The projections share their input, so they run as one product with their outputs side by side, in the role
  /// of the first.
  /// `inputs` has several axes for a convolution, which is a product with its unfolded windows.
  Linear(std::initializer_list<Projection> stacked, const Shape& inputs, Bias bias = Bias::kNo);
  Linear(const Weights& weights, int outputs, int inputs, Bias bias = Bias::kNo)
      : Linear({{weights, outputs}}, {inputs}, bias) {}

  Tensor operator()(Step& s, Tensor x, Activation activation = Activation::kNone) const;
  void write(Step& s, Tensor x, Tensor out) const;

 private:
  std::unique_ptr<Matrix> matrix_;
};

/// The projection back into the residual stream. Each rank has some of its inputs.
class OutputLinear {
 public:
  OutputLinear(const Weights& weights, int outputs, int inputs, Bias bias = Bias::kNo)
      : linear_(weights, outputs, inputs, bias) {}

  Partial operator()(Step& s, Tensor x) const;

 private:
  Linear linear_;
};

/// silu(gate(x)) * up(x)
class GatedLinear {
 public:
  GatedLinear(const Weights& gate, const Weights& up, int outputs, int inputs);

  Tensor operator()(Step& s, Tensor x) const;

 private:
  std::unique_ptr<Matrix> matrix_;
};

}  // namespace foveal
