#include "prompt/shown_schema.h"

#include <algorithm>

namespace foveal {

bool show_schema(Request& request) {
  const auto question = std::ranges::find(request.messages.rbegin(), request.messages.rend(), "user", &Message::role);
  if (question == request.messages.rend()) return false;
  question->content.emplace_back("\n\nAnswer with JSON that fits this schema:\n" + request.schema);
  return true;
}

}  // namespace foveal
