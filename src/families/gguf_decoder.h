#pragma once

#include <string>

#include "checkpoint/gguf/translation.h"

// What the GGUF files of all families have in common.
namespace foveal {

/// The fields of a text config that llama.cpp keeps under the same keys for every architecture.
Json read_gguf_decoder(const gguf::ModelFile& model);

/// Refuses a model in which RoPE turns only a part of each head.
void require_whole_rope(const gguf::ModelFile& model, const Json& text);

/// The embeddings, the layers, the last norm and the output head, for a decoder with this text config.
gguf::Views view_decoder(const gguf::ModelFile& model, const Json& text, const std::string& module,
                         const std::string& head = "lm_head");

/// Attention, the MLP or the experts, and their norms. Both prefixes end in a dot.
void view_layer(const gguf::ModelFile& model, const std::string& layer, const std::string& block, const Json& text,
                gguf::Views& views);

/// The mean and the deviation of the pixels, as a processor's settings.
Json read_gguf_pixels(const gguf::ModelFile& mmproj);

}  // namespace foveal
