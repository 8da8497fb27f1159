#pragma once

#include "nn/norm.h"
#include "nn/step.h"

namespace foveal {

/// Splits `qkv` into its three parts, and normalises and rotates the heads. Keys and values go into the step's cache.
void norm_rope_cache(Step& s, Tensor qkv, const HeadNorms& norms, int layer, Tensor queries);

Tensor attend(Step& s, Tensor queries, int layer);

}  // namespace foveal
