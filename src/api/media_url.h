#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "foveal/request.h"

namespace foveal::api {

/// Opens an address other than a data: URL, or refuses it. Errors name `source`.
using MediaOpener = std::function<Media(const std::string& address, const std::string& source)>;

bool has_scheme(std::string_view url, std::string_view scheme);

/// Errors and notices name the file as `source`.
Media read_data_url(const std::string& url, const std::string& source);

std::string base64_of(std::string_view bytes);

/// Decodes a URL's percent signs.
std::string unescape(std::string_view text);

std::string path_in_file_url(std::string_view url);

/// The path in a file: URL, or else the address itself, as a shell would take it.
std::string local_path(const std::string& address);

/// For messages in a user's own file, whose relative paths start at `folder`. Web addresses are refused.
Media open_local(const std::filesystem::path& folder, const std::string& address, const std::string& source);

}  // namespace foveal::api
