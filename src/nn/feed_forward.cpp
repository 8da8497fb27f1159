#include "nn/feed_forward.h"

#include "nn/experts.h"
#include "nn/linear.h"

namespace foveal {
namespace {

struct Mlp final : FeedForward {
  Mlp(const DecoderConfig& config, const Weights& weights)
      : gate_up_proj(weights / "gate_proj", weights / "up_proj", config.mlp_width, config.width,
                     weights.share_of(config.mlp_width), config.mlp_bias),
        down_proj(weights.as(WeightRole::kSensitive) / "down_proj", config.width, config.mlp_width,
                  weights.share_of(config.mlp_width), config.mlp_bias) {}

  Partial operator()(Step& s, Tensor x) const override { return down_proj(s, gate_up_proj(s, x)); }

  GatedLinear gate_up_proj;
  OutputLinear down_proj;
};

struct Moe final : FeedForward {
  Moe(const DecoderConfig& config, const MoeConfig& mixture, const Weights& weights)
      : moe(mixture),
        router(weights.as(WeightRole::kRouter) / "gate", moe.experts, config.width),
        experts(weights / "experts", moe.experts, config.width, moe.expert_width) {}

  Partial operator()(Step& s, Tensor x) const override {
    return experts(s, x, route(s, router(s, x), moe.chosen, moe.rescale));
  }

  MoeConfig moe;
  Linear router;
  Experts experts;
};

}  // namespace

std::unique_ptr<FeedForward> FeedForward::load(const DecoderConfig& config, const Weights& weights, int layer) {
  if (config.moe && config.moe->is_in_layer(layer)) return std::make_unique<Moe>(config, *config.moe, weights);
  return std::make_unique<Mlp>(config, weights);
}

}  // namespace foveal
