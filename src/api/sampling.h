#pragma once

#include <span>

#include "api/field.h"
#include "foveal/request.h"

namespace foveal::api {

/// Reads each sampling option that `object` has under its own name, other than those `left_out`.
void read_sampling(const Field& object, Sampling& to, std::span<const std::string_view> left_out = {});

/// Reads one from a field that has another name, unless that is null.
void read_sampling_option(std::string_view option_name, const Field& field, Sampling& to);

}  // namespace foveal::api
