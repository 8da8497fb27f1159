#include "maxtext/translate.h"

#include <algorithm>
#include <deque>
#include <sstream>

#include "base/error.h"
#include "base/sampling_options.h"
#include "platform/variables.h"
#include "text/utf8.h"

namespace foveal::maxtext {
namespace {

/// The files of one kind that have no place in the prompt yet.
struct Unplaced {
  Unplaced(const Config& config, const std::string& kind, const char* switch_key)
      : placeholder(config.get<std::string>((kind + "_placeholder").c_str())) {
    std::istringstream paths(config.get<std::string>((kind + "_path").c_str()));
    for (std::string path; std::getline(paths >> std::ws, path, ',');) {
      if (!config.get<bool>(switch_key))
        refuse("{}_path is given, but {} is false; drop it, or use a model that takes it", kind, switch_key);
      if (!path.empty()) files.push_back(Media::from_file(expand_home(path)));
    }
  }

  std::string placeholder;
  std::deque<Media> files;
};

/// Each placeholder takes the next file of its kind. The files that are left go in front.
std::vector<Part> content_of(const Config& config) {
  std::string text = config.get<std::string>("prompt");
  require_utf8(text, "prompt");
  Unplaced kinds[] = {
      {config, "image", "use_multimodal"}, {config, "video", "use_multimodal"}, {config, "audio", "use_audio"}};
  const auto next_place = [&](const Unplaced& kind) {
    return kind.files.empty() || kind.placeholder.empty() ? std::string::npos : text.find(kind.placeholder);
  };
  std::vector<Part> placed;
  for (;;) {
    Unplaced& kind = *std::ranges::min_element(kinds, {}, next_place);
    const std::size_t at = next_place(kind);
    placed.emplace_back(text.substr(0, at));
    if (at == std::string::npos) break;
    placed.emplace_back(kind.files.front());
    kind.files.pop_front();
    text.erase(0, at + kind.placeholder.size());
  }
  std::vector<Part> content;
  for (const Unplaced& kind : kinds) content.insert(content.end(), kind.files.begin(), kind.files.end());
  content.insert(content.end(), placed.begin(), placed.end());
  return content;
}

Sampling sampling_of(const Config& config) {
  const auto top_p = config.get<float>("decode_sampling_nucleus_p");
  const int top_k = config.get<int>("decode_sampling_top_k");
  // Every option is given, so that none comes from generation_config.json.
  Sampling sampling = neutral_sampling();
  sampling.temperature = config.get<float>("decode_sampling_temperature");
  sampling.top_p = top_p > 0 ? top_p : 1;
  sampling.top_k = std::max(top_k, 0);
  sampling.seed = config.get<int>("seed");
  if (config.entry() == Entry::kVllmDecode) return sampling;

  const auto strategy = config.get<std::string>("decode_sampling_strategy");
  const bool uses_p = strategy == "nucleus" || strategy == "composite";
  const bool uses_k = strategy == "topk" || strategy == "composite";
  if (!uses_p && !uses_k && strategy != "greedy" && strategy != "weighted") {
    refuse("decode_sampling_strategy is {}; use greedy, weighted, nucleus, topk or composite", strategy);
  }
  if (uses_p && top_p < 0) refuse("the strategy {} needs decode_sampling_nucleus_p; give one from 0 to 1", strategy);
  if (uses_k && top_k <= 0) refuse("the strategy {} needs decode_sampling_top_k; give one above 0", strategy);
  if (strategy == "greedy") sampling.temperature = 0;
  sampling.top_p = uses_p ? top_p : 1;
  sampling.top_k = uses_k ? top_k : 0;
  return sampling;
}

int answer_length_of(const Config& config) {
  const int target = config.get<int>("max_target_length");
  // The context alone ends this answer, and no max_new_tokens of the model's.
  if (config.entry() == Entry::kVllmDecode && !config.is_older_form()) return std::numeric_limits<int>::max();
  const int prefill = config.get<int>("max_prefill_predict_length");
  if (prefill < 1 || target <= prefill) {
    refuse("max_target_length is {} and max_prefill_predict_length is {}; make the first larger, and both above 0",
           target, prefill);
  }
  return target - prefill + (config.entry() == Entry::kDecode ? 1 : 0);
}

ClipOptions clips_of(const Config& config) {
  constexpr int kPatchesPerToken = 4;
  ClipOptions clips{.max_video_tokens = 0, .audio = config.get<bool>("use_audio_in_video")};
  const int grid[] = {config.get<int>("video_max_grid_t"), config.get<int>("video_max_grid_h"),
                      config.get<int>("video_max_grid_w")};
  if (std::ranges::count(grid, 0) == 3) return clips;
  if (std::ranges::min(grid) < 1 || std::ranges::max(grid) > 1024)
    refuse("video_max_grid_t, _h and _w go together; give each from 1 to 1024, or none");
  clips.max_frames = 2 * grid[0];
  clips.max_video_tokens = std::max(1, grid[0] * grid[1] * grid[2] / kPatchesPerToken);
  return clips;
}

/// `max_target_length` is the only limit that MaxText has.
std::string with_room(const Config& config, Json model) {
  constexpr int kUsualContext = 32768;
  Json& context = text_config_of(model)["max_position_embeddings"];
  context = std::max(
      {context.is_number_integer() ? context.get<int>() : 0, config.get<int>("max_target_length"), kUsualContext});
  return model.dump();
}

Json rope_base_of(Json& model) {
  const Json& text = text_config_of(model);
  const Json rope = text.value("rope_parameters", Json());
  return (rope.is_object() ? rope : text).value("rope_theta", Json());
}

}  // namespace

EngineOptions engine_options_of(const Config& config) {
  EngineOptions options{.threads = config.get<int>("threads")};
  const auto quantization = config.get<std::string>("quantization");
  if (!quantization.empty() && quantization != "int8" && quantization != "int4") {
    refuse("quantization is {}, which foveal does not have; use int8, int4 or none", quantization);
  }
  options.precision = quantization.empty()     ? Precision::kFull
                      : quantization == "int8" ? Precision::kInt8
                                               : Precision::kInt4;
  if (const int most = config.get<int>("max_num_batched_tokens"); most > 0)
    options.prefill_chunk = std::min(options.prefill_chunk, most);
  options.load_vision_encoder = config.get<bool>("use_multimodal");
  options.load_audio_encoder = config.get<bool>("use_audio");
  if (config.entry() == Entry::kVllmDecode) options.context = config.get<int>("max_target_length");
  return options;
}

Request request_of(const Config& config) {
  constexpr std::uint64_t kDecodeSeed = 1234;
  const bool is_decode = config.entry() == Entry::kDecode;
  Request request{.sampling = sampling_of(config), .max_image_tokens = 0, .clips = clips_of(config)};
  request.sampling.max_tokens = answer_length_of(config);
  if (is_decode && !config.overrides().contains("seed")) request.sampling.seed = kDecodeSeed;
  request.raw = !config.get<bool>("use_chat_template") && !(is_decode && config.get<bool>("use_multimodal"));
  if (const auto system = config.get<std::string>("system_prompt");
      !system.empty() && config.get<bool>("use_chat_template")) {
    request.messages.push_back({.role = "system", .content = {system}});
  }
  request.messages.push_back({.role = "user", .content = content_of(config)});
  return request;
}

std::string config_for_orbax(const Config& config, Json published, std::vector<std::string>& notices) {
  Json model = blank_config(config.model().type);
  Json keys = config.model().keys;
  for (const auto& item : config.model().keys.items()) keys[item.key()] = config.keys()[item.key()];
  keys["logits_via_embedding"] = config.keys()["logits_via_embedding"];
  apply_shape(keys, model);
  if (const Json theirs = published.is_object() ? rope_base_of(published) : Json();
      theirs.is_number() && theirs != rope_base_of(model)) {
    notices.push_back(
        fmt::format("the RoPE base is {:.0f}, as {} has it, though {} has {:.0f}; to use that, add "
                    "rope_max_timescale={:.0f} override_model_config=true",
                    rope_base_of(model).get<double>(), config.get<std::string>("model_name"),
                    config.get<std::string>("tokenizer_path"), theirs.get<double>(), theirs.get<double>()));
  }
  return with_room(config, std::move(model));
}

std::string config_for_published(const Config& config, Json published) {
  // The engine prefers a stored head to the embeddings, so this override would change nothing.
  if (config.overrides().value("logits_via_embedding", false) && !published.value("tie_word_embeddings", false)) {
    refuse("logits_via_embedding is true, but the published weights have an output head of their own; drop it");
  }
  apply_shape(config.overrides(), published);
  return with_room(config, std::move(published));
}

bool describes_named_model(const Config& config, Json published) {
  if (!published.is_object() || published["model_type"] != config.model().type) return false;
  Json& text = text_config_of(published);
  return text["hidden_size"] == config.keys()["base_emb_dim"] &&
         text["num_hidden_layers"] == config.keys()["base_num_decoder_layers"];
}

}  // namespace foveal::maxtext
