#pragma once

#include "base/speller.h"
#include "cli/console.h"
#include "foveal/engine.h"

namespace foveal {

/// For `Engine::submit`.
std::function<void(double)> decoding_bar(Console& console);

/// Takes a request's events to the end, showing its progress and notices, and its text too if `print_text`.
Result follow(Stream& stream, const Speller& speller, Console& console, bool print_text);

/// The closing line of timings, and with --verbose those of each stage.
void show_timings(const Result& result, Console& console);

}  // namespace foveal
