#pragma once

#include <array>
#include <string>

#include "families/architecture.h"

namespace foveal {

/// What a family's decoder is like, whatever its config says.
struct DecoderTraits {
  std::string module = "model";
  std::string head_module = "lm_head";
  bool head_norms = false;             ///< An RMSNorm on each query and key head.
  std::array<int, 3> rope_sections{};  ///< The default `mrope_section`. All zero in a family without M-RoPE.
  bool has_experts = false;
  bool always_rescales_experts = false;
  bool may_have_mlp_bias = false;
  bool may_slide_window = false;
};

/// Reads the decoder of `config`, which `text` describes. Both have their defaults already.
Architecture read_decoder(const Settings& config, const Settings& text, const DecoderTraits& traits);

}  // namespace foveal
