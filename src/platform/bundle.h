#pragma once

#include <filesystem>
#include <string_view>

namespace foveal {

/// A program or a file that the wheel brings, where other builds use the system's. Empty in those.
std::filesystem::path bundled(std::string_view name);

/// The authorities that a bundled TLS library trusts: the system's if it has any, and else the wheel's own. Empty in
/// other builds, whose library knows where they are.
std::filesystem::path bundled_authorities();

}  // namespace foveal
