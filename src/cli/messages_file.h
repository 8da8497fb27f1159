#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "foveal/request.h"

namespace foveal {

struct Conversation {
  std::vector<Message> messages;
  std::vector<std::string> notices;  ///< What was read and left unused.
};

/// Reads OpenAI's chat messages, as a list or as the `messages` of an object, and the images that they name.
Conversation read_messages_file(const std::filesystem::path& path);

}  // namespace foveal
