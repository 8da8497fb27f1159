#pragma once

#include <string_view>

namespace foveal {

/// The English name by which the models know a language. Takes that name, an ISO 639 code or a locale such as pt-BR, in
/// any letter case. Gives an empty name for none or "auto", and refuses any other.
std::string_view language_named(std::string_view given);

}  // namespace foveal
