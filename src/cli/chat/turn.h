#pragma once

#include <set>
#include <string>

#include "base/speller.h"
#include "cli/console.h"
#include "foveal/engine.h"

namespace foveal {

/// Each turn sends the whole conversation, so it gets the last turn's notices about the prompt again.
using PromptNotices = std::multiset<std::string>;

struct ChatTurn {
  Result result;
  PromptNotices notices;
};

/// Prints the answer as it comes, with its progress and with those notices that were not `said`. Ctrl-C cancels it.
ChatTurn take_turn(Engine& engine, const Request& request, PromptNotices said, const Speller& speller,
                   Console& console);

}  // namespace foveal
