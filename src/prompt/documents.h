#pragma once

#include <optional>

#include "foveal/request.h"

namespace foveal {

/// The request with each document replaced by its chosen pages. Nothing if it has no document.
std::optional<Request> with_pages_apart(const Request& request, std::vector<std::string>& notices);

}  // namespace foveal
