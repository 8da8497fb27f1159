#pragma once

#include <string_view>

#include "text/schema/automaton.h"

namespace foveal::schema {

/// Takes the numbers without an exponent that are multiples of `step` as decimals, so that 19.99 is one of 0.01.
/// `step` is a positive number without a sign or an exponent.
Tally multiples_of(std::string_view step);

}  // namespace foveal::schema
