#include "families/qwen3_omni/config.h"

#include "families/config_fields.h"
#include "families/decoder_config.h"
#include "families/qwen3_omni/audio_encoder.h"
#include "families/qwen3_omni/voice/config.h"
#include "families/qwen3_vl/config.h"

namespace foveal::qwen3_omni {
namespace {

// The fields of transformers' Qwen3OmniMoeConfig and its thinker's that a config.json may leave out.
constexpr const char* kDefaults = R"({"im_end_token_id": 151645, "thinker_config": {}})";
constexpr const char* kThinkerDefaults = R"({
    "audio_token_id": 151646, "position_id_per_seconds": 25,
    "text_config": {
        "vocab_size": 3584, "hidden_size": 2048, "intermediate_size": 18944, "num_hidden_layers": 28,
        "num_attention_heads": 28, "num_key_value_heads": 4, "max_position_embeddings": 32768, "rope_theta": 1000000,
        "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": true},
    "audio_config": {
        "num_mel_bins": 128, "encoder_layers": 32, "encoder_attention_heads": 20, "encoder_ffn_dim": 5120,
        "d_model": 1280, "activation_function": "gelu", "n_window": 50, "n_window_infer": 800, "output_dim": 3584,
        "downsample_hidden_size": 480}})";

AudioConfig read_audio(const Settings& audio, int decoder_width) {
  if (audio.get<int>("output_dim") != decoder_width) audio.refuse_field("output_dim", "the decoder's hidden_size");
  const int width = audio.count(key_or_alias(audio, "d_model", "hidden_size"), kMostWidth);
  return {
      .layers = audio.count(key_or_alias(audio, "encoder_layers", "num_hidden_layers"), kMostLayers),
      .width = width,
      .heads = read_encoder_heads(audio, key_or_alias(audio, "encoder_attention_heads", "num_attention_heads"), width),
      .mlp_width = audio.count(key_or_alias(audio, "encoder_ffn_dim", "intermediate_size"), kMostMlpWidth),
      .activation = read_gelu(audio, "activation_function"),
      .mel_bins = audio.count("num_mel_bins", 1024),
      .channels = audio.count("downsample_hidden_size", 4096),
      .chunk_frames = 2 * audio.count("n_window", 1024),
      .out_width = decoder_width};
}

}  // namespace

void add_audio_encoder(Architecture& architecture, const std::string& module) {
  const Settings section = architecture.config.section("audio_config");
  const AudioConfig audio = read_audio(section, architecture.model.decoder.width);
  const auto load = [=](const Weights& weights) { return std::make_unique<AudioEncoder>(audio, weights / module); };
  architecture.model.audio = {{audio.layers, audio.width, audio.heads, audio.mlp_width}, {module}, load};

  const int window_chunks = section.count("n_window_infer", 1 << 16) / audio.chunk_frames;
  if (window_chunks == 0) section.refuse_field("n_window_infer", "at least twice n_window");
  EncoderInputs& inputs = architecture.inputs;
  inputs.mel_bins = audio.mel_bins;
  inputs.sound_windows = {audio.chunk_frames, window_chunks * audio.chunk_frames};
  inputs.placeholders.audio = architecture.config.get<int>("audio_token_id");
}

Architecture read_config(const Settings& given) {
  const bool is_whole = given.get<std::string>("model_type") == "qwen3_omni_moe";
  const Settings whole = given.with_defaults(kDefaults);
  const Settings thinker = (is_whole ? whole.section("thinker_config") : given)
                               .with_defaults(kThinkerDefaults)
                               .with_defaults(qwen3_vl::kVisionDefaults);
  Architecture architecture = read_decoder(thinker, thinker.section("text_config"),
                                           {.module = "thinker.model",
                                            .head_module = "thinker.lm_head",
                                            .head_norms = true,
                                            .rope_sections = {24, 20, 20},
                                            .has_experts = true});
  qwen3_vl::add_tower(architecture, "thinker.visual", kMergers);
  add_audio_encoder(architecture, "thinker.audio_tower");
  architecture.inputs.placeholders.positions_per_second = thinker.get<double>("position_id_per_seconds");

  bool& tied = architecture.model.decoder.tied;
  tied = given.get("tie_word_embeddings", tied);
  // The release names no eos_token_id, and transformers stops the thinker at the end of its turn.
  if (is_whole)
    architecture.end_tokens = whole.get<std::vector<int>>(key_or_alias(whole, "im_end_token_id", "eos_token_id"));
  if (is_whole && whole.has("talker_config") && whole.get("enable_audio_output", true)) {
    architecture.read_voice = std::bind_front(read_voice, whole, architecture.model.decoder,
                                              architecture.inputs.placeholders.positions_per_second);
  }
  return architecture;
}

}  // namespace foveal::qwen3_omni
