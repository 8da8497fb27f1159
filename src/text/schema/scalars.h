#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

// What a schema says of numbers and formats, as patterns of their JSON text.

namespace foveal::schema {

/// Without a sign, an exponent, or zeros at the end of a fraction.
std::string magnitude_of(const Json& number);

/// A number with bounds has no exponent, and no more digits than a double keeps, so that rounding cannot carry it past
/// one.
std::string number_pattern(bool is_integer, bool has_bounds);

/// For the texts of `number_pattern` with bounds.
std::string bound_pattern(const Json& bound, bool is_lower, bool is_exclusive);

/// Nothing for a name that JSON Schema does not define, which is an annotation. Refuses one that has no pattern here.
std::optional<std::string> format_pattern(std::string_view name);

}  // namespace foveal::schema
