#pragma once

#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

/// The `chosen` likeliest experts for each row of the router's logits.
Routing route(Step& s, Tensor logits, int chosen, bool rescale);

/// `count` gated MLPs, of which a row meets only those that it is routed to. Each rank has a part of every expert,
/// so that all have the same work whichever are chosen.
class Experts {
 public:
  /// Reads any of the three layouts: a module for each expert, or fused tensors with either axis first.
  Experts(const Weights& weights, int count, int width, int expert_width);

  Partial operator()(Step& s, Tensor x, const Routing& routing) const;

 private:
  std::unique_ptr<Matrix> gate_and_up_;
  std::unique_ptr<Matrix> down_;
};

}  // namespace foveal
