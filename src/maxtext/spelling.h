#pragma once

#include "base/speller.h"

namespace foveal::maxtext {

/// As MaxText's key for it. A setting that has none is spelled as the flag of `foveal run`.
std::string as_key(const NamedSetting& setting);

}  // namespace foveal::maxtext
