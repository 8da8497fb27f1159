// The config that llm-compressor writes.
#include "base/ascii.h"
#include "base/error.h"
#include "base/json.h"
#include "checkpoint/quantized/methods.h"

namespace foveal::quantized {
namespace {

constexpr const char* kMethod = "compressed-tensors";

[[noreturn]] void refuse_feature(const Settings& settings, std::string_view feature) {
  refuse_form(settings, fmt::format("{} and {}", kMethod, feature));
}

/// The order "weight" or "static" leaves each column in its own group.
bool moves_columns(const Settings& weights) {
  if (!weights.has("actorder")) return false;
  if (weights.json().at("actorder").is_boolean()) return weights.get<bool>("actorder");
  const std::string order = lowercase(weights.get<std::string>("actorder"));
  return order == "group" || order == "dynamic";
}

Scheme read_weights(const Settings& weights, const std::string& format) {
  const int bits = weights.get("num_bits", 8);
  if (lowercase(weights.get<std::string>("type", "int")) != "int") {
    refuse_form(weights, fmt::format("{} as FP{} ({})", kMethod, bits, format));
  }
  if (format != "pack-quantized" && format != "int-quantized" && format != "naive-quantized") {
    refuse_form(weights, fmt::format("{} in the {} format", kMethod, format));
  }
  const std::string strategy = lowercase(weights.get<std::string>("strategy", "group"));
  if (strategy != "group" && strategy != "channel" && strategy != "tensor") {
    refuse_feature(weights, fmt::format("the {} strategy", strategy));
  }
  checked_bits(weights, kMethod, bits);
  // The other two formats give each code a byte, however few of its bits are used.
  return {.bits = format == "pack-quantized" ? bits : 8,
          .group_size = strategy == "group" ? read_group_size(weights, 0) : 0,
          .is_symmetric = weights.get("symmetric", true),
          .has_activation_order = moves_columns(weights)};
}

/// A target is a module's name, a pattern, or the name of a class. Classes count last.
void add_targets(const Settings& settings, const char* key, std::optional<Scheme> scheme, QuantizationConfig& config,
                 std::vector<QuantizationConfig::Rule>& of_classes) {
  for (const std::string& target : settings.get<std::vector<std::string>>(key, {})) {
    if (target.starts_with("re:")) {
      config.rules.push_back({NamePattern::at_start(target.substr(3), settings.file()), scheme});
    } else if (target == "Linear") {
      of_classes.push_back({NamePattern::at_start("(?!.*embed)", settings.file()), scheme});
    } else if (target == "Embedding") {
      of_classes.push_back({NamePattern::anywhere("embed_tokens", settings.file()), scheme});
    } else {
      config.named.emplace(target, scheme);
    }
  }
}

}  // namespace

QuantizationConfig read_compressed_tensors(const Settings& settings) {
  if (is_set(settings, "transform_config")) refuse_feature(settings, "rotations (its transform_config)");
  if (is_set(settings, "moe_sparsity_config")) refuse_feature(settings, "sparse experts");
  if (is_set(settings, "sparsity_config")) {
    // In the dense format, the pruned weights are stored as zeros.
    const std::string format = settings.section("sparsity_config").get<std::string>("format", "dense");
    if (format != "dense") refuse_feature(settings, fmt::format("sparsity ({})", format));
  }

  QuantizationConfig config{.method = kMethod, .layout = Layout::kCompressedTensors};
  if (is_set(settings, "kv_cache_scheme")) note_unrounded(config, settings, "the KV cache");
  if (!settings.has("config_groups")) return config;
  std::vector<QuantizationConfig::Rule> of_classes;
  add_targets(settings, "ignore", {}, config, of_classes);
  const Settings groups = settings.section("config_groups");
  for (const auto& [name, value] : groups.json().items()) {
    const Settings group = groups.section(name);
    if (group.has("input_activations") || group.has("output_activations")) note_unrounded(config, group, "activations");
    if (!group.has("weights")) continue;
    const std::string format = group.get("format", settings.get<std::string>("format", "dense"));
    add_targets(group, "targets", read_weights(group.section("weights"), format), config, of_classes);
  }
  config.rules.insert(config.rules.end(), of_classes.begin(), of_classes.end());
  return config;
}

}  // namespace foveal::quantized
