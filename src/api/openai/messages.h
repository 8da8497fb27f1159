#pragma once

#include <functional>

#include "api/openai/field.h"
#include "foveal/request.h"

namespace foveal::openai {

/// Opens an address other than a data: URL, or refuses it. Errors name `source`.
using MediaOpener = std::function<Media(const std::string& address, const std::string& source)>;

/// Reads a list of chat messages, and the files that they name.
std::vector<Message> read_messages(const Field& list, const MediaOpener& open, UnusedFields& unused);

}  // namespace foveal::openai
