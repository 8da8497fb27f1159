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

/// Writes what `read_messages_file` reads back. Pictures and PDFs go into the file, and video and sound that are on
/// disk are named by their paths. An older file stays whole if this fails.
void write_messages_file(const std::filesystem::path& path, const std::vector<Message>& messages);

}  // namespace foveal
