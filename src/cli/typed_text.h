#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/ascii.h"

namespace foveal {

/// Refuses bytes that are not UTF-8 text, naming `source`.
void require_text(std::string_view text, std::string_view source);

/// Text as an editor may have saved it, without a BOM and with "\n" for "\r\n". Refuses what is not UTF-8.
std::string clean_text(std::string_view text, std::string_view source);

std::string read_text_file(const std::filesystem::path& path);

/// The paths in what follows `/attach`: one name, which may hold spaces, or several with a shell's quotes and
/// backslashes, as a terminal types them when files are dropped on it.
std::vector<std::string> typed_paths(std::string_view text);

}  // namespace foveal
