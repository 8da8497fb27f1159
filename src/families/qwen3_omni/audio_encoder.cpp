#include "families/qwen3_omni/audio_encoder.h"

#include <cmath>

namespace foveal::qwen3_omni {
namespace {

constexpr float kAudioEpsilon = 1e-5F;
constexpr int kKernel = 3;

Linear load_convolution(const Weights& weights, int outputs, int inputs) {
  return {{{weights, outputs}}, {inputs, kKernel, kKernel}, Bias::kYes};
}

EncoderBlock load_block(const AudioConfig& audio, const Weights& weights) {
  return {.attention_norm = {weights / "self_attn_layer_norm", audio.width, kAudioEpsilon},
          .qkv_proj = EncoderBlock::stack_qkv(weights / "self_attn", audio.width),
          .o_proj = {weights / "self_attn.out_proj", audio.width, audio.width, Bias::kYes},
          .mlp_norm = {weights / "final_layer_norm", audio.width, kAudioEpsilon},
          .up_proj = {weights / "fc1", audio.mlp_width, audio.width, Bias::kYes},
          .down_proj = {weights / "fc2", audio.width, audio.mlp_width, Bias::kYes},
          .activation = audio.activation};
}

/// For each position, all the sines and then all the cosines.
Buffer sinusoids(Backend& backend, int positions, int width) {
  const int half = width / 2;
  std::vector<float> values;
  for (int position = 0; position < positions; ++position) {
    for (int i = 0; i < width; ++i) {
      const double angle = position * std::pow(10000.0, -static_cast<double>(i % half) / (half - 1));
      values.push_back(static_cast<float>(i < half ? std::sin(angle) : std::cos(angle)));
    }
  }
  Buffer table(backend, positions, width);
  backend.upload(values, table.tensor());
  return table;
}

Tensor unfold(Step& s, Tensor plane, const Windows& windows) {
  const Tensor out = s.arena.take(windows.down.places() * windows.across.places(),
                                  plane.columns * windows.down.window * windows.across.window);
  s.backend.unfold(plane, windows, out);
  return out;
}

}  // namespace

AudioEncoder::AudioEncoder(const AudioConfig& config, const Weights& weights)
    : config_(config),
      convolutions_{load_convolution(weights / "conv2d1", config.channels, 1),
                    load_convolution(weights / "conv2d2", config.channels, config.channels),
                    load_convolution(weights / "conv2d3", config.channels, config.channels)},
      conv_out_(weights / "conv_out", config.width, config.channels * config.bands()),
      positions_(sinusoids(weights.backend(), ceil_div(config.chunk_frames, kFramesPerSoundToken), config.width)),
      final_norm_(weights / "ln_post", config.width, kAudioEpsilon),
      proj1_(weights / "proj1", config.width, config.width, Bias::kYes),
      proj2_(weights / "proj2", config.out_width, config.width, Bias::kYes) {
  for (int i = 0; i < config.layers; ++i) blocks_.push_back(load_block(config, weights / "layers" / i));
}

Tensor AudioEncoder::downsample(Step& s, std::span<const float> chunk) const {
  int bins = config_.mel_bins;
  int frames = static_cast<int>(chunk.size()) / bins;
  Tensor plane = s.arena.take(bins * frames, 1);
  s.backend.upload(chunk, plane);
  for (const Linear& convolution : convolutions_) {
    const Windows halving{.down = {bins, kKernel, 2, 1}, .across = {frames, kKernel, 2, 1}};
    plane = convolution(s, unfold(s, plane, halving), Activation::kGeluErf);
    bins = halving.down.places();
    frames = halving.across.places();
  }
  const Tensor x = conv_out_(s, unfold(s, plane, {.down = {bins, bins}, .across = {frames}}));
  s.backend.add(positions_.tensor().slice_rows(0, x.rows), x);
  return x;
}

Job AudioEncoder::encode(Backend& backend, Arena& arena, std::vector<EncoderTask> tasks) const {
  EncoderPass pass(backend, arena, *this, tasks, config_.width, config_.heads, &Backend::make_kv_cache);
  for (int window = 0; window < std::ssize(tasks); ++window) {
    const auto& frames = std::get<MelFrames>(tasks[window].input);
    invariant(frames.bins == config_.mel_bins);
    const Tensor stream = pass.stream(pass.rows_of(window));
    for (int frame = 0, row = 0; row < stream.rows; frame += config_.chunk_frames) {
      const int count = std::min(config_.chunk_frames, frames.count() - frame);
      invariant(count > 0);
      pass.run([&](Step& s) {
        const Tensor x = downsample(s, std::span(frames.values).subspan(frame * frames.bins, count * frames.bins));
        const int kept = std::min(x.rows, stream.rows - row);
        backend.copy(x.slice_rows(0, kept), stream.slice_rows(row, kept));
        row += kept;
      });
      co_yield 0.0;
    }
  }

  for (int block = 0; block < config_.layers; ++block) {
    pass.run([&](Step& s) {
      blocks_[block].write_keys(s, pass, pass.all());
      blocks_[block].attend_and_mix(s, pass, pass.all());
    });
    co_yield (block + 1.0) / config_.layers;
  }
  for (int window = 0; window < std::ssize(tasks); ++window) {
    pass.run([&](Step& s) {
      const Tensor x = final_norm_(s, pass.stream(pass.rows_of(window)));
      proj2_.write(s, proj1_(s, x, config_.activation), tasks[window].out);
    });
  }
}

}  // namespace foveal::qwen3_omni
