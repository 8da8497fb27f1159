#pragma once

#include <filesystem>
#include <string>

#include "foveal/hub.h"
#include "hub/names.h"

namespace foveal {

/// A repository may hold an adapter and also the model that it was merged into.
enum class Wanted { kModelOrAdapter, kAdapter };

/// As `fetch_model`, but it may give an adapter's folder, which `FetchOptions::inspect` does not see.
std::filesystem::path fetch_by_name(const std::string& name, Wanted wanted, const FetchOptions& options);
std::filesystem::path fetch_by_id(const ModelId& id, Wanted wanted, const FetchOptions& options);

}  // namespace foveal
