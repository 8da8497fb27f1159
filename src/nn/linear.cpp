#include "nn/linear.h"

namespace foveal {
namespace {

void append_bias(const Weights& weights, int outputs, Interval kept, std::vector<float>& bias) {
  const std::vector<float> values = weights.read("bias", {outputs}).to_floats();
  bias.insert(bias.end(), values.begin() + kept.first, values.begin() + kept.first + kept.count);
}

MatrixSource source_of_inputs(const Weights& weights, int outputs, int inputs, Interval kept, Bias bias) {
  MatrixSource source{.parts = {weights.read("weight", {outputs, inputs}, {0, outputs, kept.first, kept.count})}};
  // The ranks' products are summed, so only one of them adds the bias.
  if (bias == Bias::kYes && weights.shard().rank == 0) append_bias(weights, outputs, {0, outputs}, source.bias);
  return source;
}

}  // namespace

Linear::Linear(const std::vector<Projection>& stacked, const Shape& inputs, Bias bias) {
  MatrixSource source;
  for (const auto& [weights, outputs, kept] : stacked) {
    Shape shape = inputs;
    shape.insert(shape.begin(), outputs);
    source.parts.push_back(weights.read("weight", shape, {kept.first, kept.count, 0, Slice::whole(shape).columns}));
    if (bias == Bias::kYes) append_bias(weights, outputs, kept, source.bias);
  }
  matrix_ = stacked.begin()->weights.pack(std::move(source));
}

Linear Linear::scaled(const Weights& weights, const std::vector<float>& factors, int inputs, Bias bias) {
  const int outputs = static_cast<int>(factors.size());
  MatrixSource source{.parts = {weights.read("weight", {outputs, inputs}).scaled(factors)}};
  if (bias == Bias::kYes) append_bias(weights, outputs, {0, outputs}, source.bias);
  for (std::size_t i = 0; i < source.bias.size(); ++i) source.bias[i] *= factors[i];
  return Linear(weights.pack(std::move(source)));
}

Tensor Linear::operator()(Step& s, Tensor x, Activation activation) const {
  const Tensor out = s.arena.take(x.rows, matrix_->outputs);
  s.backend.matmul(x, *matrix_, activation, out);
  return out;
}

void Linear::write(Step& s, Tensor x, Tensor out) const { s.backend.matmul(x, *matrix_, Activation::kNone, out); }

OutputLinear::OutputLinear(const Weights& weights, int outputs, int inputs, Interval kept_inputs, Bias bias)
    : linear_(weights.pack(source_of_inputs(weights, outputs, inputs, kept_inputs, bias))) {}

Partial OutputLinear::operator()(Step& s, Tensor x) const {
  linear_.write(s, x, s.partial);
  return Partial(s.partial);
}

Partial OutputLinear::add_to(Partial so_far, Step& s, Tensor x) const {
  s.backend.add(linear_(s, x), s.partial);
  return so_far;
}

Tensor GatheredLinear::operator()(Step& s, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, outputs_);
  linear_.write(s, x, out.slice_columns(kept_.first, kept_.count));
  s.ranks.all_gather(out, kept_.first, kept_.count);
  return out;
}

GatedLinear::GatedLinear(const Weights& gate, const Weights& up, int outputs, int inputs, Interval kept, Bias bias) {
  MatrixSource source{.gated = true};
  for (const Weights& part : {gate, up}) {
    source.parts.push_back(part.read("weight", {outputs, inputs}, {kept.first, kept.count, 0, inputs}));
    if (bias == Bias::kYes) append_bias(part, outputs, kept, source.bias);
  }
  matrix_ = gate.pack(std::move(source));
}

Tensor GatedLinear::operator()(Step& s, Tensor x) const {
  const Tensor out = s.arena.take(x.rows, matrix_->outputs);
  s.backend.gated_matmul(x, *matrix_, out);
  return out;
}

}  // namespace foveal
