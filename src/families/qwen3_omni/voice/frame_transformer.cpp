#include "families/qwen3_omni/voice/frame_transformer.h"

#include <numeric>

#include "base/units.h"
#include "nn/attention.h"

namespace foveal::qwen3_omni {

struct FrameTransformer::Layer {
  Layer(const DecoderConfig& config, const Weights& weights)
      : query_width(config.heads * config.head_size),
        attention_norm(weights / "input_layernorm", config.width, config.epsilon, 0),
        qkv_proj({{weights / "self_attn.q_proj", query_width},
                  {weights / "self_attn.k_proj", config.kv_heads * config.head_size},
                  {weights / "self_attn.v_proj", config.kv_heads * config.head_size}},
                 {config.width}, config.attention_bias),
        o_proj(Linear::scaled(weights / "self_attn.o_proj",
                              weights.read("self_attn_layer_scale.scale", {config.width}).to_floats(), query_width,
                              config.attention_bias)),
        mlp_norm(weights / "post_attention_layernorm", config.width, config.epsilon, 0),
        gate_up_proj(weights / "mlp.gate_proj", weights / "mlp.up_proj", config.mlp_width, config.width,
                     {0, config.mlp_width}, Bias::kNo),
        down_proj(Linear::scaled(weights / "mlp.down_proj",
                                 weights.read("mlp_layer_scale.scale", {config.width}).to_floats(), config.mlp_width,
                                 Bias::kNo)) {}

  int query_width;
  RmsNorm attention_norm;
  Linear qkv_proj;
  OutputLinear o_proj;
  RmsNorm mlp_norm;
  GatedLinear gate_up_proj;
  OutputLinear down_proj;
};

FrameTransformer::FrameTransformer(const Code2WavConfig& config, const Weights& weights)
    : config_(config.transformer),
      window_(config.window),
      blocks_(ceil_div(window_, kBlockUnit)),
      rope_(Rope::interleaved(config_.head_size, config_.rope)),
      final_norm_(weights / "norm", config_.width, config_.epsilon, 0) {
  std::iota(blocks_.begin(), blocks_.end(), 0);
  for (int i = 0; i < config_.layers; ++i) layers_.emplace_back(config_, weights / "layers" / i);
}

FrameTransformer::~FrameTransformer() = default;

FrameTransformer::State FrameTransformer::start(Backend& backend) const {
  return {backend.make_kv_cache(config_.kv_shape(round_up(window_, kBlockUnit)))};
}

Tensor FrameTransformer::operator()(Step s, State& state, Tensor x) const {
  std::vector<Position> positions(x.rows);
  for (int row = 0; row < x.rows; ++row) positions[row].time = static_cast<float>(state.frames + row);
  const Tensor rotations = s.arena.take(x.rows, config_.head_size);
  rope_.write_rotations(s.backend, positions, rotations);
  s.cache = state.window.get();
  s.partial = s.arena.take(x.rows, x.columns);

  // Keys carry their positions, so their order in the ring does not matter. But a frame has to attend before the next
  // one takes a slot from its window.
  const auto attend_in_window = [&](int layer, Tensor qkv) {
    const Tensor queries = s.arena.take(1, layers_[layer].query_width);
    const Tensor out = s.arena.take(qkv.rows, queries.columns);
    for (int row = 0, frame = state.frames; row < qkv.rows; ++row, ++frame) {
      const int slot = frame % window_;
      s.slots = {&slot, 1};
      s.rotation = rotations.slice_rows(row, 1);
      norm_rope_cache(s, qkv.slice_rows(row, 1), {}, layer, queries);
      const SequenceRows seen{0, 1, std::min(frame + 1, window_), blocks_};
      s.backend.attend(queries, *s.cache, layer, {.sequences = {&seen, 1}}, out.slice_rows(row, 1));
    }
    return out;
  };

  Residual stream(x);
  for (int index = 0; const Layer& layer : layers_) {
    const Arena::Scope scope(s.arena);
    stream += layer.o_proj(s, attend_in_window(index++, layer.qkv_proj(s, layer.attention_norm(s, stream))));
    stream += layer.down_proj(s, layer.gate_up_proj(s, layer.mlp_norm(s, stream)));
  }
  state.frames += x.rows;
  return final_norm_(s, stream);
}

}  // namespace foveal::qwen3_omni
