#pragma once

#include <atomic>

#include "foveal/engine.h"

namespace foveal {

/// Is thrown by work that was told to stop.
struct Stopped {};

inline Result await_result(Stream& stream, const std::atomic<bool>& stopping) {
  while (!stopping) {
    if (!stream.wait_for(std::chrono::milliseconds(100))) continue;
    std::optional<Event> event = stream.next();
    if (auto* result = event ? std::get_if<Result>(&*event) : nullptr) return std::move(*result);
  }
  throw Stopped();
}

}  // namespace foveal
