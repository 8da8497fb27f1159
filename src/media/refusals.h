#pragma once

#include <string_view>

#include "base/error.h"
#include "foveal/request.h"

// What every decoder of images says of a file that it cannot read.

namespace foveal {

[[noreturn]] inline void refuse_damaged_image(const Media& file, std::string_view format, std::string_view cause) {
  refuse("{} is a cut-off or damaged {} file ({}); copy it again, or save it anew as PNG or JPEG", file.name, format,
         cause);
}

[[noreturn]] inline void refuse_unsupported_image(const Media& file, std::string_view format, std::string_view cause) {
  refuse("{} is beyond this system's {} decoder ({}); convert it to PNG or JPEG", file.name, format, cause);
}

}  // namespace foveal
