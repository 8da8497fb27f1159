#include "nn/experts.h"

namespace foveal {
namespace {

/// Gives an expert's matrices with a row for each output, however the checkpoint holds them.
class ExpertReader {
 public:
  ExpertReader(const Weights& weights, int count, int width, int expert_width)
      : weights_(weights),
        count_(count),
        width_(width),
        expert_width_(expert_width),
        fused_(weights.shape_of("gate_up_proj").has_value()),
        // Either tensor may be square, but not both.
        inputs_first_(weights.shape_of("gate_up_proj") == Shape{count, width, 2 * expert_width} &&
                      weights.shape_of("down_proj") == Shape{count, expert_width, width}) {}

  MatrixSource gate_and_up() const {
    MatrixSource source{.gated = true, .experts = count_};
    for (int expert = 0; expert < count_; ++expert) {
      for (const int half : {0, 1}) {
        const char* leaf = half == 0 ? "gate_proj.weight" : "up_proj.weight";
        source.parts.push_back(
            fused_ ? read_fused("gate_up_proj", 2, {half * expert_width_, expert_width_, 0, width_, expert})
                   : (weights_ / expert).read(leaf, {expert_width_, width_}));
      }
    }
    return source;
  }

  MatrixSource down() const {
    MatrixSource source{.experts = count_};
    for (int expert = 0; expert < count_; ++expert) {
      source.parts.push_back(fused_ ? read_fused("down_proj", 1, {0, width_, 0, expert_width_, expert})
                                    : (weights_ / expert).read("down_proj.weight", {width_, expert_width_}));
    }
    return source;
  }

 private:
  /// The slice is one of an expert's `parts` equal parts, with its outputs first.
  LazyTensor read_fused(const char* leaf, int parts, const Slice& slice) const {
    const int outputs = parts * slice.rows;
    if (!inputs_first_) return weights_.read(leaf, {count_, outputs, slice.columns}, slice);
    const Slice turned{0, slice.columns, slice.first_row, slice.rows, slice.matrix};
    return weights_.read(leaf, {count_, slice.columns, outputs}, turned).transposed();
  }

  const Weights& weights_;
  int count_;
  int width_;
  int expert_width_;
  bool fused_;
  bool inputs_first_;
};

}  // namespace

Routing route(Step& s, Tensor logits, int chosen, bool rescale) {
  const Routing routing{s.arena.take(logits.rows, chosen), s.arena.take(logits.rows, chosen)};
  s.backend.route(logits, rescale, routing);
  return routing;
}

Experts::Experts(const Weights& weights, int count, int width, int expert_width) {
  const ExpertReader reader(weights, count, width, expert_width);
  gate_and_up_ = (weights / "gate_up_proj").pack(reader.gate_and_up());
  down_ = (weights.as(WeightRole::kSensitive) / "down_proj").pack(reader.down());
}

Partial Experts::operator()(Step& s, Tensor x, const Routing& routing) const {
  s.backend.mix_experts(x, routing, *gate_and_up_, *down_, s.partial);
  return Partial(s.partial);
}

}  // namespace foveal
