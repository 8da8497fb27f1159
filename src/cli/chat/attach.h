#pragma once

#include <string>
#include <vector>

#include "cli/chat/settings.h"
#include "cli/typed_text.h"

namespace foveal {

inline constexpr std::string_view kPagesOption = "--pages";

struct Attached {
  std::vector<Part> parts;
  std::vector<std::string> descriptions;  ///< One for each file.
};

/// Opens the files of an `/attach`. Its pages hold for these files alone.
Attached open_attached(const PathsAndOptions& typed, const ChatSettings& settings, const std::string& password);

}  // namespace foveal
