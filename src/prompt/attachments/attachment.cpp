#include "prompt/attachments/attachment.h"

#include "base/error.h"

namespace foveal {

void refuse_kind(MediaKind kind, const std::string& what, const Processor& processor) {
  if (processor.obstacles.contains(kind))
    refuse("this model cannot take {}, as {}", what, processor.obstacles.at(kind));
  const std::string_view other = processor.suggestions.at(kind).model;
  if (kind == MediaKind::kAudio) refuse("this model cannot hear, so it cannot take {}; use {}", what, other);
  if (processor.images) refuse("this model takes no video, so it cannot take {}; use one such as {}", what, other);
  refuse("this model reads only text, so it cannot take {}; use a vision model such as {}", what, other);
}

}  // namespace foveal
