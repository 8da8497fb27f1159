#pragma once

#include <compare>
#include <string_view>

#include "text/jinja/value.h"

// Python's operators.
namespace foveal::jinja {

bool equal(const Value& left, const Value& right);

/// Rejects values that have no order.
std::partial_ordering compare(const Value& left, const Value& right);

/// `op` is one of `==`, `!=`, `<`, `<=`, `>`, `>=`, `in` and `not in`.
bool holds(const Value& left, std::string_view op, const Value& right);

/// `op` is one of `+`, `-`, `*`, `/`, `//`, `%`, `**` and `~`.
Value combine(const Value& left, std::string_view op, const Value& right);

}  // namespace foveal::jinja
