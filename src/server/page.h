#pragma once

#include <string_view>

#include "server/service.h"

namespace foveal::server {

/// Whether the path names a file of the web page.
bool is_page_path(std::string_view path);

void respond_with_page(Exchange& exchange);

}  // namespace foveal::server
