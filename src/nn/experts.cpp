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
        kept_(weights.share_of(expert_width)),
        fused_(weights.shape_of("gate_up_proj").has_value()),
        // Either tensor may be square, but not both.
        inputs_first_(weights.shape_of("gate_up_proj") == Shape{count, width, 2 * expert_width} &&
                      weights.shape_of("down_proj") == Shape{count, expert_width, width}) {}

  MatrixSource gate_and_up() const {
    MatrixSource source{.gated = true, .experts = count_};
    for (int expert = 0; expert < count_; ++expert) {
      for (const int half : {0, 1}) {
        Slice slice{kept_.first, kept_.count, 0, width_};
        if (fused_) slice.first_row += half * expert_width_;
        source.parts.push_back(
            fused_ ? read_fused("gate_up_proj", expert, 2 * expert_width_, width_, slice)
                   : read_single(half == 0 ? "gate_proj" : "up_proj", expert, expert_width_, width_, slice));
      }
    }
    return source;
  }

  MatrixSource down() const {
    MatrixSource source{.experts = count_};
    for (int expert = 0; expert < count_; ++expert) {
      const Slice slice{0, width_, kept_.first, kept_.count};
      source.parts.push_back(fused_ ? read_fused("down_proj", expert, width_, expert_width_, slice)
                                    : read_single("down_proj", expert, width_, expert_width_, slice));
    }
    return source;
  }

 private:
  LazyTensor read_single(const char* module, int expert, int outputs, int inputs, const Slice& slice) const {
    return (weights_ / expert / module).read("weight", {outputs, inputs}, slice);
  }

  LazyTensor read_fused(const char* leaf, int expert, int outputs, int inputs, Slice slice) const {
    slice.matrix = expert;
    if (!inputs_first_) return weights_.read(leaf, {count_, outputs, inputs}, slice);
    const Slice turned{slice.first_column, slice.columns, slice.first_row, slice.rows, expert};
    return weights_.read(leaf, {count_, inputs, outputs}, turned).transposed();
  }

  const Weights& weights_;
  int count_;
  int width_;
  int expert_width_;
  Interval kept_;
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
