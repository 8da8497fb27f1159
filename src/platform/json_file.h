#pragma once

#include <filesystem>

#include "base/json.h"
#include "base/settings.h"
#include "platform/file.h"

namespace foveal {

inline Json read_json(const std::filesystem::path& path) { return parse_json(read_file(path), path.string()); }

inline Settings read_settings(const std::filesystem::path& path) {
  return Settings::parse(read_file(path), path.string());
}

}  // namespace foveal
