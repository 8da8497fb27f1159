#pragma once

#include <cstdint>
#include <string_view>

namespace foveal {

/// Castagnoli's checksum. `so_far` is that of the bytes before these.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace foveal
