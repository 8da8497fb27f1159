#pragma once

#include <vector>

#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

enum class Bias { kNo, kYes };

/// One of the checkpoint's linear modules.
struct Projection {
  Weights weights;
  int outputs;
  Interval kept{0, outputs};  ///< The outputs that this rank computes.
};

class Linear {
 public:
  /// The projections share their input, so they run as one product with their outputs side by side, in the role
  /// of the first.
  /// `inputs` has several axes for a convolution, which is a product with its unfolded windows.
  Linear(const std::vector<Projection>& stacked, const Shape& inputs, Bias bias = Bias::kNo);
  Linear(const Weights& weights, int outputs, int inputs, Bias bias = Bias::kNo)
      : Linear({Projection{weights, outputs}}, {inputs}, bias) {}

  explicit Linear(std::unique_ptr<Matrix> matrix) : matrix_(std::move(matrix)) {}

  /// With each output multiplied by its own factor, which is folded into the weights.
  static Linear scaled(const Weights& weights, const std::vector<float>& factors, int inputs, Bias bias);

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
  OutputLinear(const Weights& weights, int outputs, int inputs, Interval kept_inputs, Bias bias);

  explicit OutputLinear(Linear whole) : linear_(std::move(whole)) {}

  Partial operator()(Step& s, Tensor x) const;
  /// Adds the product to `so_far`, which must be the step's latest.
  Partial add_to(Partial so_far, Step& s, Tensor x) const;

 private:
  Linear linear_;
};

/// A projection of which each rank computes some outputs, and gets the others'.
class GatheredLinear {
 public:
  /// It computes the first `outputs` of the `stored` ones.
  GatheredLinear(const Weights& weights, int outputs, int stored, int inputs)
      : outputs_(outputs), kept_(weights.share_of(outputs)), linear_({Projection{weights, stored, kept_}}, {inputs}) {}

  Tensor operator()(Step& s, Tensor x) const;

 private:
  int outputs_;
  Interval kept_;
  Linear linear_;
};

/// silu(gate(x)) * up(x)
class GatedLinear {
 public:
  GatedLinear(const Weights& gate, const Weights& up, int outputs, int inputs, Interval kept, Bias bias);

  Tensor operator()(Step& s, Tensor x) const;

 private:
  std::unique_ptr<Matrix> matrix_;
};

}  // namespace foveal
