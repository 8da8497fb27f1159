// The configs of AutoAWQ, AutoGPTQ, GPTQModel and auto-round, which share most of their fields.
#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/json.h"
#include "checkpoint/quantized/methods.h"

namespace foveal::quantized {
namespace {

/// Unless told otherwise, these tools quantise the layers of the decoder, and no tower.
constexpr const char* kDecoderLayers = R"((?!.*(visual|vision|audio|mtp)).*\blayers\.\d.*)";
constexpr int kUnquantizedBits = 16;

/// `settings` is the whole config, or what it changes in `usual` for some modules.
Scheme read_scheme(const Settings& settings, std::string_view method, const Scheme& usual) {
  const std::string type = settings.get<std::string>("data_type", "int");
  if (!type.starts_with("int") && !type.starts_with("rtn_int")) refuse_form(settings, type);
  const int bits = settings.get("bits", usual.bits);
  if (bits == 0) settings.refuse_field("bits", "4 or 8");
  return {.bits = checked_bits(settings, method, bits),
          .group_size = read_group_size(settings, usual.group_size),
          .is_symmetric = settings.get("sym", !settings.get("zero_point", !usual.is_symmetric)),
          // With static groups, the order of activations leaves each column in its own group.
          .has_activation_order =
              settings.get("desc_act", usual.has_activation_order) && !settings.get("static_groups", false)};
}

std::optional<Scheme> read_change(const Settings& changes, const std::string& key, std::string_view method,
                                  const Scheme& usual) {
  const Settings change = changes.section(key);
  if (change.get("bits", usual.bits) >= kUnquantizedBits) return {};
  return read_scheme(change, method, usual);
}

void refuse_additions(const Settings& settings, std::string_view method) {
  for (const auto& [key, addition] : {std::pair{"rotation", "a rotation"},
                                      {"rotation_config", "a rotation"},
                                      {"hadamard_config", "a rotation"},
                                      {"spinquant_config", "a rotation"},
                                      {"adapter", "an EoRA adapter"},
                                      {"activation", "floating-point activations"},
                                      {"is_marlin_format", "the marlin layout"}}) {
    if (is_set(settings, key)) refuse_form(settings, fmt::format("{} and {}", method, addition));
  }
  if (const std::string word = settings.get<std::string>("pack_dtype", "int32"); !word.ends_with("int32")) {
    refuse_form(settings, fmt::format("{} and packed into {}", method, word));
  }
}

/// GPTQModel's patterns, which start with "-:" to leave modules out.
void read_dynamic(const Settings& dynamic, const Scheme& usual, QuantizationConfig& config) {
  for (const auto& [key, value] : dynamic.json().items()) {
    const bool leaves_out = key.starts_with("-:");
    const std::string pattern = key.substr(leaves_out || key.starts_with("+:") ? 2 : 0);
    config.rules.push_back({NamePattern::at_start(pattern, dynamic.file()),
                            leaves_out ? std::nullopt : read_change(dynamic, key, config.method, usual)});
  }
}

/// auto-round's names and patterns.
void read_extra_config(const Settings& extra, const Scheme& usual, QuantizationConfig& config) {
  for (const auto& [key, value] : extra.json().items()) {
    const std::optional<Scheme> scheme = read_change(extra, key, config.method, usual);
    if (key.find_first_of("*+?^$()[]{}|\\") == std::string::npos) {
      config.named[key] = scheme;
    } else {
      config.rules.push_back({NamePattern::anywhere(key, extra.file()), scheme});
    }
  }
}

QuantizationConfig read_modules(const Settings& settings, const std::string& method, Layout layout) {
  refuse_additions(settings, method);
  QuantizationConfig config{.method = method, .layout = layout};
  const Scheme usual = read_scheme(settings, method, {.group_size = 128, .is_symmetric = layout != Layout::kAwq});
  const auto add_rule = [&](const std::string& pattern, std::optional<Scheme> scheme) {
    config.rules.push_back({NamePattern::at_start(pattern, settings.file()), scheme});
  };
  const auto list = [&](const char* key) { return settings.get<std::vector<std::string>>(key, {}); };

  if (settings.get("lm_head", false)) config.named["lm_head"] = usual;
  if (settings.has("dynamic")) read_dynamic(settings.section("dynamic"), usual, config);
  if (settings.has("extra_config")) read_extra_config(settings.section("extra_config"), usual, config);
  // A name there may be any part of a module's, but "mlp.gate" is the router, and not "mlp.gate_proj".
  for (const std::string& part : list("modules_to_not_convert")) add_rule(fmt::format(R"(.*\Q{}\E(?!_))", part), {});
  add_rule(kDecoderLayers, usual);

  // The tools disagree on the order of a word's four bytes, and only GPTQModel writes this field.
  if (layout == Layout::kAwq && !settings.has("pack_dtype") && config.schemes().back().bits == 8) {
    refuse_form(settings, "8-bit AWQ by another tool than GPTQModel");
  }

  if (settings.get("act_bits", kUnquantizedBits) < kUnquantizedBits) note_unrounded(config, settings, "activations");
  if (is_set(settings, "static_kv_dtype")) note_unrounded(config, settings, "the KV cache");
  return config;
}

}  // namespace

QuantizationConfig read_awq(const Settings& settings) {
  for (const char* key : {"version", "format", "checkpoint_format"}) {
    const std::string layout = lowercase(settings.get<std::string>(key, "gemm"));
    if (layout != "gemm") refuse_form(settings, fmt::format("AWQ in the {} layout", layout));
  }
  if (settings.find<std::string>("backend") == "llm-awq") refuse_form(settings, "AWQ in the llm-awq layout");
  return read_modules(settings, "AWQ", Layout::kAwq);
}

QuantizationConfig read_gptq(const Settings& settings) {
  const std::string layout = lowercase(settings.get("checkpoint_format", settings.get<std::string>("format", "gptq")));
  if (layout != "gptq" && layout != "gptq_v2") refuse_form(settings, fmt::format("GPTQ in the {} layout", layout));
  QuantizationConfig config = read_modules(settings, "GPTQ", layout == "gptq" ? Layout::kGptqV1 : Layout::kGptqV2);
  const std::string usual_name =
      fmt::format("gptq_model-{}bit-{}g", settings.get("bits", 0), settings.get("group_size", -1));
  config.weights_file = settings.get("model_file_base_name", usual_name) + ".safetensors";
  return config;
}

QuantizationConfig read_auto_round(const Settings& settings) {
  const std::string backend = settings.get<std::string>("backend", "");
  const std::string packing = settings.get<std::string>(
      "packing_format", backend.find("awq") == std::string::npos ? "auto_round:auto_gptq" : "auto_round:auto_awq");
  for (const auto& [name, layout] : {std::pair{"auto_round:auto_gptq", Layout::kGptqV1},
                                     {"auto_round:gptq", Layout::kGptqV1},
                                     {"auto", Layout::kGptqV1},
                                     {"auto_round", Layout::kGptqV2},
                                     {"auto_round:gptqmodel", Layout::kGptqV2},
                                     {"auto_round:auto_awq", Layout::kAwq},
                                     {"auto_round:awq", Layout::kAwq}}) {
    if (packing == name) return read_modules(settings, "auto-round", layout);
  }
  refuse_form(settings, fmt::format("auto-round as {} ({})", settings.get<std::string>("data_type", "int"), packing));
}

}  // namespace foveal::quantized
