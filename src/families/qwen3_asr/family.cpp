// Qwen3-ASR (arXiv 2601.21337): Qwen3-Omni's audio encoder before a dense Qwen3 decoder. It names the language that it
// hears, and then writes the transcript.
#include "families/family.h"

#include "families/decoder_config.h"
#include "families/qwen3/answer_format.h"
#include "families/qwen3_asr/gguf.h"
#include "families/qwen3_omni/config.h"
#include "families/qwen3_omni/processor/processor.h"

namespace foveal {
namespace qwen3_asr {
namespace {

// The fields of transformers' Qwen3ASRConfig that a config.json may leave out.
constexpr const char* kDefaults = R"({
    "audio_token_id": 151676, "eos_token_id": [151643, 151645], "tie_word_embeddings": true,
    "text_config": {
        "vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
        "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128, "max_position_embeddings": 32768,
        "rope_theta": 10000},
    "audio_config": {
        "num_mel_bins": 128, "encoder_layers": 24, "encoder_attention_heads": 16, "encoder_ffn_dim": 4096,
        "d_model": 1024, "activation_function": "gelu", "n_window": 50, "n_window_infer": 800, "output_dim": 3584,
        "downsample_hidden_size": 480}})";

/// The first release wraps the config in a `thinker_config`, and the one for transformers does not. The first also
/// names M-RoPE, but its three positions are always equal, which is plain RoPE.
Architecture read_config(const Settings& given) {
  const Settings config =
      (given.has("thinker_config") ? given.section("thinker_config") : given).with_defaults(kDefaults);
  // The forced aligner has the same model type.
  for (const std::string& name : given.get<std::vector<std::string>>("architectures", {})) {
    if (name.ends_with("Classification")) given.refuse_field("architectures", "that of a model which writes text");
  }
  if (config.has("classify_num")) config.refuse_field("classify_num", "absent, since foveal runs no forced aligner");

  Architecture architecture =
      read_decoder(config, config.section("text_config"),
                   {.module = "thinker.model", .head_module = "thinker.lm_head", .head_norms = true});
  qwen3_omni::add_audio_encoder(architecture, "thinker.audio_tower");
  architecture.inputs.sound_windows.pad_lone_chunk();
  return architecture;
}

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer) {
  std::unique_ptr<AudioProcessor> audio = qwen3_omni::load_audio(files, architecture.inputs, tokenizer);
  const Settings settings = qwen3_omni::read_sound_settings(files);
  if (settings.get("min_length", 1) != 0) audio->padded_samples = settings.count("min_length", 1 << 20, 8000);
  audio->vouched_minutes = 20;
  return {.audio = std::move(audio)};
}

}  // namespace
}  // namespace qwen3_asr

extern const Family kQwen3Asr = {
    .name = "Qwen3-ASR",
    .model_types = {"qwen3_asr"},
    .read_config = qwen3_asr::read_config,
    .tensor_names = {.aliases = {{"thinker.audio_tower.proj", "model.multi_modal_projector.linear_"},
                                 {"thinker.audio_tower.", "model.audio_tower."},
                                 {"thinker.model.", "model.language_model."},
                                 {"thinker.", ""}}},
    .gguf = {.architectures = {"qwen3vl"},
             .own_token = "<asr_text>",
             .audio_projector = "qwen3a",
             .pre_tokenizer = "qwen2",
             .translate = qwen3_asr::translate_gguf},
    .load_processor = qwen3_asr::load_processor,
    .answer_format = qwen3::kAnswerFormat,
    .transcription_format = {.header_start = "language ", .header_end = "<asr_text>", .no_language = "None"},
};

}  // namespace foveal
