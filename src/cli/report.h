#pragma once

#include "base/speller.h"
#include "cli/console.h"

namespace foveal {

/// Says what went wrong, with the settings that the library names spelled by `speller`, and gives the exit status.
inline int report_error(const std::exception& error, const Speller& speller, Console& console) {
  if (dynamic_cast<const Error*>(&error) == nullptr) return console.report(error);
  const std::string message = speller.spell(error.what());
  if (dynamic_cast<const InputError*>(&error) != nullptr) return console.report(InputError(message));
  return console.report(Error(message));
}

}  // namespace foveal
