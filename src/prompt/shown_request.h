#pragma once

#include <optional>
#include <string>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// Changes a request's messages so that the model sees all that it should: the schema, if that is asked for, and every
/// system message, though many templates take only one. Nothing if there is nothing to change.
std::optional<Request> with_all_shown(const Request& request, bool takes_later_system,
                                      std::vector<std::string>& notices);

}  // namespace foveal
