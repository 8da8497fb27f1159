#pragma once

#include "checkpoint/adapters/adapter.h"
#include "checkpoint/adapters/merge.h"

// How PEFT lays out the tensors of each kind of layer. Each function refuses those that do not fit the model's `shape`.

namespace foveal {

/// Of a linear layer, a convolution, an embedding or a bias. Empty if the change has no factors.
std::optional<LowRankUpdate> read_update(const Adapter& adapter, const ParameterChange& change, const Shape& shape);

/// Of fused experts, each of which has `parts` matrices of this shape. They come expert by expert.
std::vector<LowRankUpdate> read_expert_updates(const Adapter& adapter, const ParameterChange& change,
                                               const Shape& shape, int experts, int parts);

/// Empty if the change has no trainable tokens.
std::optional<TokenRows> read_token_rows(const Adapter& adapter, const ParameterChange& change, const Shape& shape);

}  // namespace foveal
