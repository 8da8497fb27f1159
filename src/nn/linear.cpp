#include "nn/linear.h"

namespace foveal {

Linear::Linear(std::initializer_list<Projection> stacked, const Shape& inputs, Bias bias) {
  MatrixSource source;
  for (const auto& [weights, outputs] : stacked) {
    Shape shape = inputs;
    shape.insert(shape.begin(), outputs);
    source.parts.push_back(weights.read("weight", shape));
    if (bias == Bias::kNo) continue;
    const std::vector<float> values = weights.read("bias", {outputs}).to_floats();
    source.bias.insert(source.bias.end(), values.begin(), values.end());
  }
  matrix_ = stacked.begin()->weights.pack(std::move(source));
}

Tensor Linear::operator()(Step& s, Tensor x, Activation activation) const {
  const Tensor out = s.arena.take(x.rows, matrix_->outputs);
  s.backend.matmul(x, *matrix_, activation, out);
  return out;
}

void Linear::write(Step& s, Tensor x, Tensor out) const { s.backend.matmul(x, *matrix_, Activation::kNone, out); }

Partial OutputLinear::operator()(Step& s, Tensor x) const {
  linear_.write(s, x, s.partial);
  return Partial(s.partial);
}

GatedLinear::GatedLinear(const Weights& gate, const Weights& up, int outputs, int inputs)
    : matrix_(gate.pack(
          {.parts = {gate.read("weight", {outputs, inputs}), up.read("weight", {outputs, inputs})}, .gated = true})) {}

Tensor GatedLinear::operator()(Step& s, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, matrix_->outputs);
  s.backend.gated_matmul(x, *matrix_, out);
  return out;
}

}  // namespace foveal
