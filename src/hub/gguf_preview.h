#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "hub/client.h"

namespace foveal {

/// A GGUF file's config is in its header. This shows `inspect` a temporary copy of the files that has only their
/// headers, so that a model can be refused before its weights download. The model's first part comes first. Gives false
/// if the files are too small to be worth it, or there is no place for the copy.
bool preview_gguf(HubClient& client, const std::vector<RemoteFile>& files, const std::filesystem::path& snapshot,
                  const std::string& repo, const std::function<void(const std::filesystem::path&)>& inspect);

}  // namespace foveal
