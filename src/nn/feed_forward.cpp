#include "nn/feed_forward.h"

#include "nn/experts.h"
#include "nn/linear.h"

namespace foveal {
namespace {

struct Mlp final : FeedForward {
  Mlp(const DecoderConfig& config, const Weights& weights, int width)
      : gate_up_proj(weights / "gate_proj", weights / "up_proj", width, config.width, weights.share_of(width),
                     config.mlp_bias),
        down_proj(weights.as(WeightRole::kSensitive) / "down_proj", config.width, width, weights.share_of(width),
                  config.mlp_bias) {}

  Partial operator()(Step& s, Tensor x) const override { return down_proj(s, gate_up_proj(s, x)); }

  GatedLinear gate_up_proj;
  OutputLinear down_proj;
};

/// The experts' logits, and then the shared expert's gate.
std::vector<Projection> router_outputs(const MoeConfig& moe, const Weights& weights) {
  std::vector<Projection> parts = {{weights / "gate", moe.experts}};
  if (moe.shared_width > 0) parts.push_back({weights / "shared_expert_gate", 1});
  return parts;
}

struct Moe final : FeedForward {
  Moe(const DecoderConfig& config, const MoeConfig& mixture, const Weights& weights)
      : moe(mixture),
        router(router_outputs(moe, weights.as(WeightRole::kRouter)), {config.width}),
        experts(weights / "experts", moe.experts, config.width, moe.expert_width) {
    if (moe.shared_width > 0) shared_expert.emplace(config, weights / "shared_expert", moe.shared_width);
  }

  Partial operator()(Step& s, Tensor x) const override {
    const Tensor logits = router(s, x);
    const Partial routed = experts(s, x, route(s, logits.slice_columns(0, moe.experts), moe.chosen, moe.rescale));
    if (!shared_expert) return routed;
    // The gate is one number for each token, so it may come before the last projection.
    const Tensor hidden = shared_expert->gate_up_proj(s, x);
    s.backend.gate_by_sigmoid(logits.slice_columns(moe.experts, 1), hidden);
    return shared_expert->down_proj.add_to(routed, s, hidden);
  }

  MoeConfig moe;
  Linear router;
  Experts experts;
  std::optional<Mlp> shared_expert;
};

}  // namespace

std::unique_ptr<FeedForward> FeedForward::load(const DecoderConfig& config, const Weights& weights, int layer) {
  if (config.moe && config.moe->is_in_layer(layer)) return std::make_unique<Moe>(config, *config.moe, weights);
  return std::make_unique<Mlp>(config, weights, config.mlp_width);
}

}  // namespace foveal
