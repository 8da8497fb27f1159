#pragma once

#include "base/speller.h"
#include "cli/console.h"
#include "foveal/engine.h"

namespace foveal {

/// For `Engine::submit`.
std::function<void(double)> decoding_bar(Console& console);

/// Takes a request's events to the end, showing its progress and notices, and its text too if `print_text`. If
/// there is an `is_news`, it chooses the notices.
Result follow(Stream& stream, const Speller& speller, Console& console, bool print_text,
              const std::function<bool(const std::string&)>& is_news = {});

/// The closing line of timings, and with --verbose those of each stage.
void show_timings(const Result& result, Console& console);

}  // namespace foveal
