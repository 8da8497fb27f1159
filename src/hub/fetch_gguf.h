#pragma once

#include <filesystem>
#include <optional>

#include "foveal/hub.h"
#include "hub/client.h"

// Both give the first file of the GGUF model that the id means, and fetch its mmproj too.

namespace foveal {

/// Nothing if the cache lacks any part of it.
std::optional<std::filesystem::path> find_cached_gguf(const ModelId& id, const FetchOptions& options);

std::filesystem::path download_gguf(const ModelId& id, HubClient& client, const std::string& commit,
                                    const FetchOptions& options);

}  // namespace foveal
