#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/settings.h"
#include "nn/rope.h"

namespace foveal {

/// Published files have `rope_theta` beside `rope_scaling`, and transformers 5 writes one `rope_parameters`. `sections`
/// is the default `mrope_section`, and all zero where the family has no M-RoPE.
RopeConfig read_rope(const Settings& text, const std::array<int, 3>& sections, std::vector<std::string>& notices);

/// The share of each head that turns, in a family whose heads turn only in part.
double read_rotary_share(const Settings& text, double fallback);

/// Those who turn on YaRN often leave `max_position_embeddings` as it was, and mean the longer context.
int scaled_context(const RopeScaling& scaling, int max_position_embeddings);

}  // namespace foveal
