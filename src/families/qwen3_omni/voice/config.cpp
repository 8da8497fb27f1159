#include "families/qwen3_omni/voice/config.h"

#include <fmt/format.h>

#include "base/ascii.h"
#include "base/json.h"
#include "families/config_fields.h"
#include "families/decoder_config.h"
#include "families/qwen3_omni/voice/voice.h"

namespace foveal::qwen3_omni {
namespace {

// The fields of transformers' configs of the talker and of code2wav that a config.json may leave out.
constexpr const char* kVoiceDefaults = R"({
    "im_start_token_id": 151644, "user_token_id": 872, "assistant_token_id": 77091, "tts_pad_token_id": 151671,
    "tts_bos_token_id": 151672, "tts_eos_token_id": 151673,
    "talker_config": {
        "num_code_groups": 32, "thinker_hidden_size": 2048, "accept_hidden_layer": 18, "position_id_per_seconds": 25,
        "codec_pad_id": 4196, "codec_bos_id": 4197, "codec_eos_token_id": 4198, "codec_nothink_id": 4203,
        "codec_think_bos_id": 4204, "codec_think_eos_id": 4205,
        "text_config": {
            "vocab_size": 3072, "hidden_size": 1024, "intermediate_size": 2048, "num_hidden_layers": 20,
            "num_attention_heads": 16, "num_key_value_heads": 2, "max_position_embeddings": 32768, "rope_theta": 10000,
            "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 384},
        "code_predictor_config": {
            "vocab_size": 2048, "hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 5,
            "num_attention_heads": 16, "num_key_value_heads": 8, "head_dim": 128, "max_position_embeddings": 32768,
            "rope_theta": 10000, "num_code_groups": 32}},
    "code2wav_config": {
        "codebook_size": 2048, "hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 8,
        "num_attention_heads": 16, "num_key_value_heads": 16, "max_position_embeddings": 8000, "rope_theta": 10000,
        "rms_norm_eps": 1e-5, "sliding_window": 72, "num_quantizers": 16, "upsample_rates": [8, 5, 4, 3],
        "upsampling_ratios": [2, 2], "decoder_dim": 1536, "vocab_size": 1}})";

constexpr int kMostCodebooks = 64;

/// It takes vectors, so it has no embedding table of its own.
DecoderConfig read_part(const Settings& section, const DecoderTraits& traits) {
  DecoderConfig decoder = read_decoder(section, section, traits).model.decoder;
  decoder.embedding_module.clear();
  return decoder;
}

TokenId read_token(const Settings& section, std::string_view key, int vocabulary) {
  const int token = section.get<int>(key);
  if (token < 0 || token >= vocabulary) section.refuse_field(key, fmt::format("from 0 to {}", vocabulary - 1));
  return token;
}

void require_equal(const Settings& section, std::string_view key, double value, std::string_view whose) {
  if (section.get<double>(key) != value) section.refuse_field(key, fmt::format("{}, as {}", value, whose));
}

TalkerConfig read_talker(const Settings& whole, const DecoderConfig& thinker) {
  const Settings talker = whole.section("talker_config");
  const Settings text = talker.section("text_config");
  const Settings predictor = talker.section("code_predictor_config");
  TalkerConfig config{.decoder = read_part(text, {.module = "talker.model",
                                                  .head_module = "talker.codec_head",
                                                  .head_norms = true,
                                                  .rope_sections = {24, 20, 20},
                                                  .has_experts = true}),
                      .predictor = read_part(predictor, {.module = "talker.code_predictor.model",
                                                         .head_module = "talker.code_predictor.lm_head",
                                                         .head_norms = true}),
                      .resizer_width = text.count("intermediate_size", kMostMlpWidth),
                      .codebooks = talker.count("num_code_groups", kMostCodebooks)};
  std::optional<MoeConfig>& moe = config.decoder.moe;
  if (!moe) text.refuse_field("num_experts", "above zero");
  moe->dense_layers.clear();  // transformers gives every layer of the talker experts, whatever the config says.
  moe->shared_width = text.count("shared_expert_intermediate_size", kMostMlpWidth);
  require_equal(talker, "thinker_hidden_size", thinker.width, "the thinker has");
  require_equal(predictor, "hidden_size", config.decoder.width, "the talker has");
  require_equal(predictor, "num_code_groups", config.codebooks, "the talker has");
  for (const Settings& part : {text, predictor}) {
    if (part.has("sliding_window")) part.refuse_field("sliding_window", "null");
  }

  const auto word = [&](const char* key) { return read_token(whole, key, thinker.vocabulary); };
  config.text = {word("im_start_token_id"), word("user_token_id"),    word("assistant_token_id"),
                 word("tts_pad_token_id"),  word("tts_bos_token_id"), word("tts_eos_token_id")};
  const auto code = [&](const char* key) { return read_token(talker, key, config.decoder.vocabulary); };
  config.no_thinking = {code("codec_nothink_id"), code("codec_think_bos_id"), code("codec_think_eos_id")};
  config.pad = code("codec_pad_id");
  config.start = code("codec_bos_id");
  config.end = code("codec_eos_token_id");
  return config;
}

/// Gives their names. transformers' usual one comes first.
std::vector<std::string> read_voices(const Settings& talker, TalkerConfig& config) {
  const Settings ids = talker.section("speaker_id");
  std::vector<std::string> names;
  for (const auto& entry : ids.json().items()) names.push_back(entry.key());
  if (names.empty()) talker.refuse_field("speaker_id", "the numbers of one or more voices");
  std::ranges::stable_partition(names, [](const std::string& name) { return lowercase(name) == "ethan"; });
  for (std::string& name : names) {
    config.voices.push_back(read_token(ids, name, config.decoder.vocabulary));
    name = lowercase(name);
  }
  return names;
}

Code2WavConfig read_code2wav(const Settings& section, const TalkerConfig& talker) {
  constexpr int kMostFrameSamples = 1 << 15;
  int frame_samples = 1;
  const auto read_factors = [&](const char* key) {
    const auto factors = section.get<std::vector<int>>(key);
    for (const int factor : factors) {
      if (factor < 2 || factor > kMostFrameSamples / frame_samples) {
        section.refuse_field(key, fmt::format("2 or more each, for frames of at most {} samples", kMostFrameSamples));
      }
      frame_samples *= factor;
    }
    return factors;
  };
  const Code2WavConfig config{.transformer = read_part(section, {}),
                              .window = section.count("sliding_window", 1 << 16),
                              .codebooks = talker.codebooks,
                              .codebook_size = talker.predictor.vocabulary,
                              .upsampling_ratios = read_factors("upsampling_ratios"),
                              .channels = section.count("decoder_dim", 1 << 13),
                              .upsample_rates = read_factors("upsample_rates")};
  require_equal(section, "num_quantizers", config.codebooks, "the talker has code groups");
  require_equal(section, "codebook_size", config.codebook_size, "the code predictor's vocabulary is");
  if (config.channels >> config.upsample_rates.size() == 0) section.refuse_field("decoder_dim", "larger");
  return config;
}

/// The reference fixes the sampling of the later codes in its code, and its last step gives no frame.
VoiceSampling read_voice_sampling(const Settings& generation) {
  return {.first_code = {.temperature =
                             generation.get("talker_do_sample", true) ? generation.get("talker_temperature", 0.9F) : 0,
                         .top_p = generation.get("talker_top_p", 1.0F),
                         .top_k = generation.get("talker_top_k", 50),
                         .repetition_penalty = generation.get("talker_repetition_penalty", 1.05F)},
          .later_codes = {.temperature = 1, .top_p = 0.8F, .top_k = 50},
          .most_frames = generation.count("talker_max_new_tokens", 1 << 16, 4096) - 1};
}

}  // namespace

VoiceConfig read_voice(const Settings& given, const DecoderConfig& thinker, double positions_per_second) {
  const Settings whole = given.with_defaults(kVoiceDefaults);
  const Settings section = whole.section("talker_config");
  require_equal(section, "position_id_per_seconds", positions_per_second, "the thinker has");
  TalkerConfig talker = read_talker(whole, thinker);
  std::vector<std::string> names = read_voices(section, talker);
  const Code2WavConfig code2wav = read_code2wav(whole.section("code2wav_config"), talker);
  return {.names = std::move(names),
          .modules = {"talker", "code2wav"},
          .tap_layer = read_token(section, "accept_hidden_layer", thinker.layers),
          .kv_shape = talker.decoder.kv_shape(kBlockUnit),
          .read_sampling = read_voice_sampling,
          .check_prompt = [text = talker.text](std::span<const TokenId> prompt) { find_reply(text, prompt); },
          .load =
              [=](const Weights& weights, const DecoderConfig& decoder) {
                return std::make_unique<OmniVoice>(talker, code2wav, decoder, weights);
              }};
}

}  // namespace foveal::qwen3_omni
