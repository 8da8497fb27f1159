#pragma once

#include <filesystem>
#include <functional>

#include "models/model.h"

namespace foveal {

/// Reads the folder's weights onto the backend, telling `on_progress`, if there is one, what share of them is done.
std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const std::function<void(double)>& on_progress);

}  // namespace foveal
