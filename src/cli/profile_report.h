#pragma once

#include <string>

#include "foveal/profile.h"

namespace foveal {

/// The limit that would keep an operation longest, were nothing else in its way.
struct Binding {
  Binding(const OperationProfile& operation, const MachineLimits& limits);

  const char* limit;  ///< "compute" or "memory".
  double share;       ///< How much of that limit the operation reached.
};

/// `seconds` is the time of the requests, which the operations do not quite fill.
std::string profile_text(const Profile& profile, double seconds);

}  // namespace foveal
