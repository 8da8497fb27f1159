#include "families/qwen3_omni/gguf.h"

#include "base/error.h"
#include "families/config_fields.h"
#include "families/gguf_decoder.h"
#include "families/qwen3_omni/config.h"
#include "families/qwen3_vl/gguf.h"

namespace foveal::qwen3_omni {
namespace {

Json read_gguf_audio(const gguf::ModelFile& mmproj) {
  const Settings& metadata = mmproj.metadata();
  return {{"encoder_layers", metadata.count("clip.audio.block_count", kMostLayers)},
          {"d_model", metadata.get<int>("clip.audio.embedding_length")},
          {"encoder_ffn_dim", metadata.get<int>("clip.audio.feed_forward_length")},
          {"encoder_attention_heads", metadata.get<int>("clip.audio.attention.head_count")},
          {"num_mel_bins", metadata.get<int>("clip.audio.num_mel_bins")},
          {"downsample_hidden_size", mmproj.tensor("a.conv2d.1.weight").shape.front()}};
}

void view_audio_encoder(const Json& audio, gguf::Views& views) {
  const std::string module = "thinker.audio_tower.";
  views.add_modules(
      module, "",
      {{"conv_out", "a.conv_out"}, {"ln_post", "a.post_ln"}, {"proj1", "mm.a.mlp.1"}, {"proj2", "mm.a.mlp.2"}});
  for (const int number : {1, 2, 3}) {
    const std::string convolution = fmt::format("{}conv2d{}", module, number);
    views.add_module(convolution, {fmt::format("a.conv2d.{}", number)});
    views.by_name[convolution + ".bias"].shape = {audio.at("downsample_hidden_size").get<int>()};
  }
  for (int layer = 0; layer < audio.at("encoder_layers"); ++layer) {
    views.add_modules(fmt::format("{}layers.{}.", module, layer), fmt::format("a.blk.{}.", layer),
                      {{"self_attn_layer_norm", "ln1"},
                       {"self_attn.q_proj", "attn_q"},
                       {"self_attn.k_proj", "attn_k"},
                       {"self_attn.v_proj", "attn_v"},
                       {"self_attn.out_proj", "attn_out"},
                       {"final_layer_norm", "ln2"},
                       {"fc1", "ffn_up"},
                       {"fc2", "ffn_down"}});
  }
  views.unneeded.emplace_back("a.position_embd.weight");
}

}  // namespace

void add_gguf_audio_encoder(const gguf::ModelFile& model, const gguf::ModelFile* mmproj,
                            gguf::Translation& translation) {
  Json audio = mmproj != nullptr ? read_gguf_audio(*mmproj) : Json::object();
  audio["output_dim"] = translation.config["text_config"]["hidden_size"];
  translation.config.update(
      {{"audio_config", audio}, {"audio_token_id", model.find_token("<|audio_pad|>").value_or(-1)}});
  if (mmproj == nullptr) return;

  view_audio_encoder(audio, translation.tensors);
  translation.processor["feature_extractor"] = Json::object();
}

// The metadata lacks the positions of a second and the sizes of a picture, so those are the release's.
gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj) {
  const Json text = read_gguf_decoder(model);
  require_whole_rope(model, text);
  gguf::Translation translation{
      .config = {{"model_type", "qwen3_omni_moe_thinker"}, {"text_config", text}, {"position_id_per_seconds", 13}},
      .tensors = view_decoder(model, text, "thinker.model", "thinker.lm_head")};
  qwen3_vl::add_gguf_tower(model, mmproj, "thinker.visual", kMergers, translation);
  if (mmproj != nullptr) {
    Json images = read_gguf_pixels(*mmproj);
    images.update({{"min_pixels", 3136}, {"max_pixels", 12845056}});
    translation.processor = {{"image_processor", images}};
  }
  add_gguf_audio_encoder(model, mmproj, translation);
  return translation;
}

}  // namespace foveal::qwen3_omni
