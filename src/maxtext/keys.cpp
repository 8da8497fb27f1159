#include "maxtext/keys.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "maxtext/models.h"

namespace foveal::maxtext {
namespace {

/// The ignored keys that inference commands often have, and those of MaxText 0.2.5 that look like slips for another.
constexpr std::string_view kIgnoredKeys = R"(
    run_name steps async_checkpointing per_device_batch_size scan_layers weight_dtype dtype dtype_mm attention add_bos
    add_eos tokenizer_type hardware log_config profiler skip_jax_distributed_system base_output_directory
    enable_checkpointing enable_dropout checkpoint_storage_use_ocdbt checkpoint_storage_use_zarr3 quantize_kvcache
    kv_quant_dtype kv_quant_axis quant_cfg_path ici_fsdp_parallelism ici_autoregressive_parallelism
    dcn_tensor_parallelism dcn_data_parallelism dcn_expert_parallelism dcn_fsdp_parallelism
    dcn_autoregressive_parallelism hbm_utilization_vllm max_num_seqs vllm_hf_overrides vllm_hf_config_path
    async_scheduling enable_dp_attention enable_expert_parallel prefuse_moe_weights use_chunked_prefill
    prefill_chunk_size enable_prefix_caching base_config n_window_infer_for_audio image_size_for_vit
    max_position_embeddings opt_type v_head_dim gdn_chunk_size)";

const std::vector<std::string>& known_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all = shape_keys();
    for (const Json* table : {&honoured_keys(), &fixed_keys()}) {
      for (const auto& item : table->items()) all.push_back(item.key());
    }
    std::istringstream words{std::string(kIgnoredKeys)};
    for (std::string word; words >> word;) all.push_back(word);
    return all;
  }();
  return keys;
}

/// Letters added, dropped or changed. Case and `-` for `_` count for nothing.
std::size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : typed) {
    const int plain = letter == '-' ? '_' : std::tolower(letter);
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t changed = diagonal + (plain == known[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

const Json& honoured_keys() {
  static const Json keys = Json::parse(R"({
    "model_name": "default", "override_model_config": false, "load_parameters_path": "", "tokenizer_path": "",
    "hf_access_token": "", "quantization": "", "ici_tensor_parallelism": 1, "ici_data_parallelism": 1,
    "ici_expert_parallelism": 1, "max_num_batched_tokens": 0,
    "prompt": "I love to", "system_prompt": "", "use_chat_template": false, "use_multimodal": false, "use_audio": false,
    "use_audio_in_video": false, "image_path": "", "video_path": "", "audio_path": "", "image_placeholder": "<|image|>",
    "video_placeholder": "<|video|>", "audio_placeholder": "<|audio|>", "video_max_grid_t": 0, "video_max_grid_h": 0,
    "video_max_grid_w": 0,
    "max_prefill_predict_length": 64, "max_target_length": 2048, "decode_sampling_strategy": "greedy",
    "decode_sampling_temperature": 1.0, "decode_sampling_nucleus_p": -1.0, "decode_sampling_top_k": 0,
    "autoregressive_decode_assert": "",
    "seed": 42, "use_tunix": false, "threads": 0, "device": "cpu"})");
  return keys;
}

const Json& fixed_keys() {
  static const Json keys = Json::parse(R"({
    "lora": {"enable_lora": false}, "lora_input_adapters_path": "", "hf_lora_adapter_path": "", "load_full_state_path": "",
    "checkpoint_is_quantized": false, "save_quantized_params_path": "", "load_from_prefill_dir": false,
    "source_checkpoint_layout": "orbax", "param_scan_axis": 1, "global_parameter_scale": 1, "chat_template": "",
    "chat_template_path": "", "rope_type": "default", "rope_min_timescale": 1, "rope_linear_scaling_factor": 1,
    "partial_rotary_factor": 1, "attention_type": "global", "attention_bias": false, "attention_sink": false,
    "attn_logits_soft_cap": 0, "final_logits_soft_cap": 0, "use_qk_norm": true, "mlp_activations": ["silu", "linear"],
    "mlp_bias": false, "use_post_attn_norm": false, "use_post_ffw_norm": false, "use_random_routing": false,
    "shared_experts": 0, "first_num_dense_layers": 0, "routed_scaling_factor": 1, "fused_qkv": false, "fused_mlp": false,
    "use_untrainable_positional_embedding": false, "num_channels_for_vit": 3, "rope_theta_for_vit": 10000,
    "use_qk_norm_in_gdn": true})");
  return keys;
}

bool is_known_key(const std::string& key) { return std::ranges::count(known_keys(), key) > 0; }

void refuse_near_miss(const std::string& key) {
  constexpr std::size_t kLongestKey = 100;
  if (key.size() > kLongestKey || is_known_key(key)) return;
  const auto distance = [&](const std::string& known) { return edit_distance(key, known); };
  const std::string& nearest = *std::ranges::min_element(known_keys(), {}, distance);
  if (distance(nearest) <= (key.size() < 6 ? 1 : 2)) refuse("there is no key {}; did you mean {}?", key, nearest);
}

}  // namespace foveal::maxtext
