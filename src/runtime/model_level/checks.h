#pragma once

#include "foveal/network.h"
#include "media/image.h"

// What a caller's own scheduler could get wrong. Each refusal names the argument.

namespace foveal {

void check_ids(std::string_view name, std::span<const int> ids, int end);
void check_values(std::string_view name, std::span<const float> values);

/// The tokens of one frame.
Size tokens_of(PatchGrid grid, int merge, std::string_view name);

void check_batch(const ForwardBatch& batch, int vocabulary, int blocks, int block_size);

/// A recurrent state cannot be cut back or shared. `tokens_in_states` is how many tokens each slot has taken.
void check_states(const ForwardBatch& batch, std::span<const int> tokens_in_states);

}  // namespace foveal
