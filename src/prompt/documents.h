#pragma once

#include <optional>

#include "foveal/request.h"

namespace foveal {

/// The request with each document replaced by its chosen pages. Nothing if it has no document.
std::optional<Request> with_pages_apart(const Request& request, std::vector<std::string>& notices);

/// The running text of those pages that are a PDF's, up to about as much as an answer of `tokens` could repeat.
std::string text_of_pages(const Request& apart, int tokens);

}  // namespace foveal
