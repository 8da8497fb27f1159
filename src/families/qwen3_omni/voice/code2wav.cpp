#include "families/qwen3_omni/voice/code2wav.h"

#include <cmath>

namespace foveal::qwen3_omni {
namespace {

constexpr int kTaps = 7;

struct ResidualUnit {
  ResidualUnit(const Weights& weights, int channels, int dilation)
      : act1(weights / "act1", channels),
        conv1(weights / "conv1.conv", channels, channels, kTaps, dilation),
        act2(weights / "act2", channels),
        conv2(weights / "conv2.conv", channels, channels, 1) {}

  void add_to(Step& s, ConvolutionState& state, Tensor x) const {
    const Arena::Scope scope(s.arena);
    s.backend.add(conv2(s, state, act2(s, conv1(s, state, act1(s, x)))), x);
  }

  Snake act1;
  CausalConvolution conv1;
  Snake act2;
  CausalConvolution conv2;
};

std::unique_ptr<Table> load_code_embedding(const Code2WavConfig& config, const Weights& weights) {
  const int rows = config.codebooks * config.codebook_size;
  const std::vector<float> shares(rows, 1 / static_cast<float>(config.codebooks));
  return weights.backend().make_table(weights.read("weight", {rows, config.transformer.width}).scaled(shares).load());
}

int count_blocks(const Code2WavConfig& config) { return static_cast<int>(config.upsample_rates.size()); }

}  // namespace

/// A transposed convolution, and then a ConvNeXt block.
struct Code2Wav::Upsampler {
  Upsampler(const Weights& weights, int width, int ratio)
      : stretch(weights / "0.conv", width, width, ratio, 1),
        dwconv(weights / "1.dwconv.conv", width, kTaps),
        norm(weights / "1.norm", width, 1e-6F),
        pwconv1(weights / "1.pwconv1", 4 * width, width, Bias::kYes),
        pwconv2(Linear::scaled(weights / "1.pwconv2", weights.read("1.gamma", {width}).to_floats(), 4 * width,
                               Bias::kYes)) {}

  Tensor operator()(Step& s, ConvolutionState& state, Tensor x) const {
    x = stretch(s, state, x);
    const Arena::Scope scope(s.arena);
    s.backend.add(pwconv2(s, pwconv1(s, norm(s, dwconv(s, state, x)), Activation::kGeluErf)), x);
    return x;
  }

  TransposedConvolution stretch;
  DepthwiseConvolution dwconv;
  LayerNorm norm;
  Linear pwconv1;
  Linear pwconv2;
};

struct Code2Wav::Block {
  Block(const Weights& weights, int inputs, int rate)
      : snake(weights / 0, inputs),
        stretch(weights / 1 / "conv", inputs / 2, inputs, rate, 2),
        units{{weights / 2, inputs / 2, 1}, {weights / 3, inputs / 2, 3}, {weights / 4, inputs / 2, 9}} {}

  Tensor operator()(Step& s, ConvolutionState& state, Tensor x) const {
    x = stretch(s, state, snake(s, x));
    for (const ResidualUnit& unit : units) unit.add_to(s, state, x);
    return x;
  }

  Snake snake;
  TransposedConvolution stretch;
  ResidualUnit units[3];
};

Code2Wav::Code2Wav(const Code2WavConfig& config, const Weights& weights)
    : config_(config),
      code_embedding_(load_code_embedding(config, weights / "code_embedding")),
      transformer_(config, weights / "pre_transformer"),
      first_convolution_(weights / "decoder.0.conv", config.channels, config.transformer.width, kTaps),
      last_snake_(weights / "decoder" / (count_blocks(config) + 1), config.channels >> count_blocks(config)),
      last_convolution_(weights / "decoder" / (count_blocks(config) + 2) / "conv", 1,
                        config.channels >> count_blocks(config), kTaps) {
  for (int i = 0; i < std::ssize(config.upsampling_ratios); ++i) {
    upsamplers_.emplace_back(weights / "upsample" / i, config.transformer.width, config.upsampling_ratios[i]);
  }
  for (int i = 0; i < count_blocks(config); ++i) {
    blocks_.emplace_back(weights / "decoder" / (i + 1) / "block", config.channels >> i, config.upsample_rates[i]);
  }
}

Code2Wav::~Code2Wav() = default;

Tensor Code2Wav::embed(Step& s, std::span<const std::vector<TokenId>> frames) const {
  const Tensor mean = s.arena.take(static_cast<int>(frames.size()), config_.transformer.width);
  const Tensor term = s.arena.take(mean.rows, mean.columns);
  std::vector<TokenId> rows(frames.size());
  for (int book = 0; book < config_.codebooks; ++book) {
    for (std::size_t i = 0; i < frames.size(); ++i) rows[i] = book * config_.codebook_size + frames[i][book];
    s.backend.embed(*code_embedding_, rows, book == 0 ? mean : term);
    if (book > 0) s.backend.add(term, mean);
  }
  return mean;
}

void Code2Wav::decode(Step& s, State& state, std::span<const std::vector<TokenId>> frames,
                      std::vector<float>& samples) const {
  const Arena::Scope scope(s.arena);
  ConvolutionState& past = state.convolutions;
  past.start_piece();
  Tensor x = transformer_(s, state.transformer, embed(s, frames));
  for (const Upsampler& upsampler : upsamplers_) x = upsampler(s, past, x);
  x = first_convolution_(s, past, x);
  for (const Block& block : blocks_) x = block(s, past, x);
  x = last_convolution_(s, past, last_snake_(s, x));

  samples.resize(samples.size() + x.rows);
  const std::span<float> added = std::span(samples).last(x.rows);
  s.backend.download(x, added);
  for (float& sample : added) {
    if (std::isnan(sample)) fail("the vocoder gave NaN, so its weights are probably damaged; download the model again");
    sample = std::clamp(sample, -1.0F, 1.0F);
  }
}

}  // namespace foveal::qwen3_omni
