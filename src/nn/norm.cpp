#include "nn/norm.h"

#include <cmath>

namespace foveal {
namespace {

/// Trained keys have channels far larger than the rest, which would leave those few bits of a shared step. Moving a
/// power of two between the query's and the key's gain of a RoPE pair changes no score.
void balance(std::span<float> query, std::span<float> key) {
  const std::size_t half = query.size() / 2;
  for (std::size_t i = 0; i < half; ++i) {
    const float ratio = std::hypot(key[i], key[half + i]) / std::hypot(query[i], query[half + i]);
    if (!std::isnormal(ratio)) continue;
    const float factor = std::exp2(std::round(std::log2(ratio) / 2));
    for (const std::size_t channel : {i, half + i}) {
      query[channel] *= factor;
      key[channel] /= factor;
    }
  }
}

std::vector<float> read_gains(const Weights& weights, int width, float offset) {
  std::vector<float> gains = weights.read("weight", {width}).to_floats();
  for (float& gain : gains) gain += offset;
  return gains;
}

}  // namespace

RmsNorm::RmsNorm(const Weights& weights, int width, float epsilon, float gain_offset)
    : gain_(weights.backend(), read_gains(weights, width, gain_offset)), epsilon_(epsilon) {}

Tensor RmsNorm::operator()(Step& s, Residual& x) const {
  const auto [stream, addend] = x.take_terms(s);
  const Tensor out = s.arena.take(stream.rows, stream.columns);
  s.backend.add_rms_norm(stream, addend, {.gain = gain_.tensor(), .epsilon = epsilon_}, out);
  return out;
}

LayerNorm::LayerNorm(const Weights& weights, int width, float epsilon)
    : gain_(weights.vector("weight", width)), bias_(weights.vector("bias", width)), epsilon_(epsilon) {}

Tensor LayerNorm::operator()(Step& s, Residual& x) const {
  const auto [stream, addend] = x.take_terms(s);
  const Tensor out = s.arena.take(stream.rows, stream.columns);
  s.backend.add_layer_norm(stream, addend, {gain_.tensor(), bias_.tensor(), epsilon_}, out);
  return out;
}

Tensor LayerNorm::operator()(Step& s, Tensor x) const {
  Residual stream(x);
  return (*this)(s, stream);
}

HeadNorms::HeadNorms(const Weights& query_norm, const Weights& key_norm, const DecoderConfig& config)
    : epsilon(config.epsilon) {
  std::vector<float> query = read_gains(query_norm, config.head_size, config.gain_offset);
  std::vector<float> key = read_gains(key_norm, config.head_size, config.gain_offset);
  // The channels that do not turn may be paired in any way.
  const int turning = config.rotary_size();
  balance(std::span(query).first(turning), std::span(key).first(turning));
  balance(std::span(query).subspan(turning), std::span(key).subspan(turning));
  query_gain = Buffer(query_norm.backend(), query);
  key_gain = Buffer(key_norm.backend(), key);
}

}  // namespace foveal
