#pragma once

#include <functional>
#include <string>

namespace foveal::server {

/// Takes a line for the operator, from any thread. No line holds anything that a client wrote.
using Log = std::function<void(const std::string&)>;

}  // namespace foveal::server
