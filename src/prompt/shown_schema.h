#pragma once

#include "foveal/request.h"

namespace foveal {

/// Adds the request's schema to the user's last message, and says whether there is one.
bool show_schema(Request& request);

}  // namespace foveal
