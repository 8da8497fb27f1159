#pragma once

#include <string>

#include "foveal/hub.h"

namespace foveal {

/// A row of `foveal list`.
struct CacheEntry {
  CachedModel model;
  std::string state;  ///< "ready", "incomplete" or "unsupported".
};

}  // namespace foveal
