#include "prompt/shown_request.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/messages.h"

namespace foveal {
namespace {

void show_schema(Request& request) {
  const auto question = std::ranges::find(request.messages.rbegin(), request.messages.rend(), "user", &Message::role);
  if (question == request.messages.rend())
    refuse("the schema is shown in a user's message; add one, or hide the schema");
  question->content.emplace_back("\n\nAnswer with JSON that fits this schema:\n" + request.schema);
}

// A later one stays in its place, where it means most and leaves the prefix cache what came before.
void keep_one_system_message(std::vector<Message>& messages, std::vector<std::string>& notices) {
  join_opening_system_messages(messages);
  bool has_changed = false;
  for (Message& message : std::span(messages).subspan(1)) {
    if (message.role != "system") continue;
    message.role = "user";
    has_changed = true;
  }
  if (!has_changed) return;
  notices.emplace_back(
      "this model's chat template takes a system message only at the start, so a later one is the user's");
}

}  // namespace

std::optional<Request> with_all_shown(const Request& request, bool takes_later_system,
                                      std::vector<std::string>& notices) {
  if (request.raw || request.messages.empty()) return {};
  const bool shows_schema = request.show_schema && !request.schema.empty();
  const bool would_lose_system =
      !takes_later_system && std::ranges::count(std::span(request.messages).subspan(1), "system", &Message::role) > 0;
  if (!shows_schema && !would_lose_system) return {};
  Request shown = request;
  if (shows_schema) show_schema(shown);
  if (would_lose_system) keep_one_system_message(shown.messages, notices);
  return shown;
}

}  // namespace foveal
