#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "checkpoint/gguf/model_file.h"
#include "checkpoint/gguf/translator.h"

// llama.cpp keeps a model's encoders in a second file, which it calls the mmproj.
namespace foveal::gguf {

/// Refuses a file that does not hold this model's encoders.
std::shared_ptr<const ModelFile> open_mmproj(const std::filesystem::path& path, const ModelFile& model,
                                             const Translator& translator);

struct FoundMmproj {
  std::shared_ptr<const ModelFile> file;  ///< Null if none fits.
  std::string misfit;                     ///< Then why one that is there does not.
};

/// Looks beside the model. Of one mmproj in several precisions it takes the finest, and it refuses to guess between
/// those of different models.
FoundMmproj find_mmproj(const ModelFile& model, const Translator& translator);

}  // namespace foveal::gguf
