#pragma once

#include <string>
#include <string_view>

#include "base/settings.h"
#include "nn/encoder/tower.h"

// Reading the fields that the configs of all families have in common.
namespace foveal {

// Far above any release, and low enough that no size overflows.
inline constexpr int kMostLayers = 1024;
inline constexpr int kMostHeads = 1024;
inline constexpr int kMostWidth = 1 << 16;
inline constexpr int kMostMlpWidth = 1 << 18;
inline constexpr int kMostContext = 1 << 24;

/// transformers takes some fields under a second name, which then wins. Gives the name that the section uses.
std::string_view key_or_alias(const Settings& section, std::string_view key, std::string_view alias);

/// A finite number above zero.
double read_positive(const Settings& section, std::string_view key, double fallback);

/// Refuses any other value of the field.
void require(const Settings& section, std::string_view key, const std::string& supported);

/// An encoder's GELU.
Activation read_gelu(const Settings& section, std::string_view key);

/// Refuses heads that do not divide an encoder's width as the kernels need.
int read_encoder_heads(const Settings& section, std::string_view key, int width);

/// The blocks and the patches of a vision tower.
TowerConfig read_tower(const Settings& vision, std::string_view layers_key, std::string_view heads_key);

}  // namespace foveal
