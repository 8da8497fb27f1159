#pragma once

#include <filesystem>
#include <string>

#include "foveal/request.h"

namespace foveal {

/// Reads a base64 data: URL, a file: URL, or a path, which if relative starts at `folder`. Errors name `source`.
Media read_media_url(const std::string& url, const std::filesystem::path& folder, const std::string& source);

}  // namespace foveal
