#pragma once

#include <optional>

#include "checkpoint/gguf/header.h"

// Ollama has a converter of its own. It spells some keys and tensors differently, and keeps the tower in the same file.
namespace foveal::gguf {

/// Gives the header llama.cpp's spelling. One that has it already stays as it is.
void respell_ollama_model(Header& model);

/// Moves the tower, if the model's file has one, into the header that an mmproj file would have.
std::optional<Header> take_ollama_tower(Header& model);

}  // namespace foveal::gguf
