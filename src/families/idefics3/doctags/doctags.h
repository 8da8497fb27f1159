#pragma once

#include <string_view>

#include "text/markdown/page.h"

namespace foveal::idefics3 {

/// The PageParser for the DocTags that Granite Docling writes, with the special tokens spelled out.
PageText parse_doctags(std::string_view answer, const PictureLink& link);

}  // namespace foveal::idefics3
