#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/messages_file.h"

namespace foveal {

std::vector<Part> read_files(const std::vector<std::string>& paths);

/// From -p, or else from stdin.
std::string read_prompt(const Arguments& arguments);

/// The messages of --system and --messages.
Conversation read_opening(const Arguments& arguments);

/// The opening, and then a user's message with the files and the prompt, which may come from stdin.
Conversation read_question(const Arguments& arguments);

/// Holds the answer to the --schema, if there is one, and shows it at the end of the last question.
void apply_schema(const Arguments& arguments, Request& request);

}  // namespace foveal
