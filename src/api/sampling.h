#pragma once

#include <span>

#include "api/field.h"
#include "foveal/request.h"

namespace foveal::api {

/// Reads each sampling option that `object` has under its own name, other than those `left_out`.
void read_sampling(const Field& object, Sampling& to, std::span<const std::string_view> left_out = {});

}  // namespace foveal::api
