// The gated delta net as a layer. backend/delta_net.h has its arithmetic.
#include <cmath>

#include "nn/mixer.h"

namespace foveal {
namespace {

/// Where a rank's heads lie in the checkpoint's tensors.
class DeltaNetReader {
 public:
  DeltaNetReader(const DeltaNetConfig& net, const Weights& weights)
      : whole_(net.shape),
        is_grouped_(weights.shape_of("in_proj_qkvz.weight").has_value()),
        weights_(weights),
        values_(net.heads_of(weights.shard()).queries),
        keys_(net.heads_of(weights.shard()).kv) {}

  Interval value_channels() const { return {values_.first * whole_.value_size, values_.count * whole_.value_size}; }

  /// The queries, the keys, the values and the gates.
  std::vector<Projection> wide_inputs() const {
    const Weights weights = weights_.as(WeightRole::kSensitive);
    std::vector<Projection> parts;
    if (!is_grouped_) {
      for (const Interval kept : channels()) parts.push_back({weights / "in_proj_qkv", whole_.channels(), kept});
      parts.push_back({weights / "in_proj_z", whole_.value_width(), value_channels()});
      return parts;
    }
    // Each key head has its query, its key, its value heads' values and then their gates.
    const int outputs = whole_.channels() + whole_.value_width();
    const int group = outputs / whole_.key_heads;
    for (const int offset : {0, whole_.key_size}) {
      for (int head = keys_.first; head < keys_.first + keys_.count; ++head) {
        parts.push_back({weights / "in_proj_qkvz", outputs, {head * group + offset, whole_.key_size}});
      }
    }
    add_grouped(weights / "in_proj_qkvz", outputs, 2 * whole_.key_size, whole_.value_size, parts);
    return parts;
  }

  /// The strengths and the decays. An error in a decay lasts for all later tokens, so they keep 16 bits as routers do.
  std::vector<Projection> narrow_inputs() const {
    const Weights weights = weights_.as(WeightRole::kRouter);
    if (!is_grouped_) {
      return {{weights / "in_proj_b", whole_.value_heads, values_},
              {weights / "in_proj_a", whole_.value_heads, values_}};
    }
    std::vector<Projection> parts;
    add_grouped(weights / "in_proj_ba", 2 * whole_.value_heads, 0, 1, parts);
    return parts;
  }

  Buffer taps() const {
    const std::vector<float> stored = weights_.read("conv1d.weight", {whole_.channels(), 1, whole_.window}).to_floats();
    std::vector<float> by_tap;
    for (int tap = 0; tap < whole_.window; ++tap) {
      for (const auto [first, count] : channels()) {
        for (int channel = first; channel < first + count; ++channel)
          by_tap.push_back(stored[channel * whole_.window + tap]);
      }
    }
    Buffer buffer(weights_.backend(), whole_.window, static_cast<int>(by_tap.size()) / whole_.window);
    weights_.backend().upload(by_tap, buffer.tensor());
    return buffer;
  }

  Buffer of_each_head(const char* tensor, float (*transform)(float)) const {
    std::vector<float> all = weights_.read(tensor, {whole_.value_heads}).to_floats();
    for (float& value : all) value = transform(value);
    return {weights_.backend(), std::span(all).subspan(values_.first, values_.count)};
  }

 private:
  std::array<Interval, 3> channels() const {
    const Interval queries{keys_.first * whole_.key_size, keys_.count * whole_.key_size};
    return {queries,
            {whole_.key_width() + queries.first, queries.count},
            {2 * whole_.key_width() + value_channels().first, value_channels().count}};
  }

  /// From `offset` on, each key head's group has `size` rows for each of its value heads, and then as many again.
  void add_grouped(const Weights& module, int outputs, int offset, int size, std::vector<Projection>& parts) const {
    const int per_key = whole_.value_heads / whole_.key_heads;
    for (const int half : {0, 1}) {
      for (int head = values_.first; head < values_.first + values_.count; ++head) {
        const int first =
            head / per_key * (outputs / whole_.key_heads) + offset + (half * per_key + head % per_key) * size;
        parts.push_back({module, outputs, {first, size}});
      }
    }
  }

  DeltaNetShape whole_;
  bool is_grouped_;  ///< The projections may be stored joined, with their rows in the order of the key heads.
  const Weights& weights_;
  Interval values_;
  Interval keys_;
};

struct DeltaNet final : Mixer {
  DeltaNet(const DecoderConfig& config, const DeltaNetConfig& net, const Weights& weights, const DeltaNetReader& reader,
           int index)
      : layer(index),
        shape(net.shape_of(weights.shard())),
        in_proj_qkvz(reader.wide_inputs(), {config.width}),
        in_proj_ba(reader.narrow_inputs(), {config.width}),
        taps(reader.taps()),
        decay_rate(reader.of_each_head("A_log", [](float value) { return std::exp(value); })),
        decay_bias(reader.of_each_head("dt_bias", [](float value) { return value; })),
        gain(weights.vector("norm.weight", shape.value_size)),
        epsilon(config.epsilon),
        out_proj(weights / "out_proj", config.width, net.shape.value_width(), reader.value_channels(), Bias::kNo) {}

  Partial operator()(Step& s, Tensor x) const override {
    const Tensor qkvz = in_proj_qkvz(s, x);
    const Tensor ba = in_proj_ba(s, x);
    const Tensor out = s.arena.take(x.rows, shape.value_width());
    s.backend.delta_net({.channels = qkvz.slice_columns(0, shape.channels()),
                         .gates = qkvz.slice_columns(shape.channels(), shape.value_width()),
                         .strengths = ba.slice_columns(0, shape.value_heads),
                         .decays = ba.slice_columns(shape.value_heads, shape.value_heads)},
                        {shape, taps.tensor(), decay_rate.tensor(), decay_bias.tensor(), gain.tensor(), epsilon},
                        s.states.slice_columns(layer * shape.state_values(), shape.state_values()), s.state_runs, out);
    return s.wants_no_rows() ? Partial({}) : out_proj(s, s.wanted_rows_of(out));
  }

  int layer;
  DeltaNetShape shape;
  Linear in_proj_qkvz;
  Linear in_proj_ba;
  Buffer taps;
  Buffer decay_rate;
  Buffer decay_bias;
  Buffer gain;
  float epsilon;
  OutputLinear out_proj;
};

}  // namespace

std::unique_ptr<Mixer> load_delta_net(const DecoderConfig& config, const DeltaNetConfig& net, const Weights& weights,
                                      int index) {
  return std::make_unique<DeltaNet>(config, net, weights, DeltaNetReader(net, weights), index);
}

}  // namespace foveal
