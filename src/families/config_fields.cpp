#include "families/config_fields.h"

#include <fmt/format.h>

#include <cmath>

namespace foveal {

std::string_view key_or_alias(const Settings& section, std::string_view key, std::string_view alias) {
  return section.has(alias) ? alias : key;
}

double read_positive(const Settings& section, std::string_view key, double fallback) {
  const double value = section.get(key, fallback);
  if (!std::isnormal(static_cast<float>(value)) || value < 0) section.refuse_field(key, "above zero");
  return value;
}

void require(const Settings& section, std::string_view key, const std::string& supported) {
  if (section.get(key, supported) == supported) return;
  section.refuse_field(key, fmt::format("\"{}\", the only one that foveal has; use a model with that", supported));
}

Activation read_gelu(const Settings& section, std::string_view key) {
  const auto name = section.get<std::string>(key);
  if (name == "gelu" || name == "gelu_python") return Activation::kGeluErf;
  for (const char* tanh : {"gelu_pytorch_tanh", "gelu_python_tanh", "gelu_new", "gelu_fast", "gelu_accurate"}) {
    if (name == tanh) return Activation::kGeluTanh;
  }
  section.refuse_field(key, R"("gelu" or "gelu_pytorch_tanh", the only ones that foveal has; use a model with one)");
}

int read_encoder_heads(const Settings& section, std::string_view key, int width) {
  const int heads = section.count(key, kMostHeads);
  if (width % (4 * heads) != 0 || width / heads > kMaxHeadSize) {
    section.refuse_field(key, fmt::format("such that a head's size is a multiple of 4 up to {}", kMaxHeadSize));
  }
  return heads;
}

TowerConfig read_tower(const Settings& vision, std::string_view layers_key, std::string_view heads_key) {
  constexpr int kMostPatchSide = 64;
  const int width = vision.count("hidden_size", kMostWidth);
  return {.layers = vision.count(layers_key, kMostLayers),
          .width = width,
          .heads = read_encoder_heads(vision, heads_key, width),
          .mlp_width = vision.count("intermediate_size", kMostMlpWidth),
          .activation = read_gelu(vision, "hidden_act"),
          .patch_size = vision.count("patch_size", kMostPatchSide)};
}

}  // namespace foveal
