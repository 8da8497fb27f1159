#include "cli/messages_file.h"

#include "api/media_url.h"
#include "api/openai/messages.h"
#include "base/error.h"
#include "text/text_file.h"

namespace foveal {

Conversation read_messages_file(const std::filesystem::path& path) {
  const Json root = parse_json(read_text_file(path), path.string());
  const api::Field file{root, path.string()};
  api::UnusedFields unused;
  if (root.is_object()) unused.allow_only(file, {"messages"});
  const api::Field list{root.is_object() ? file["messages"].value : root, path.string() + ": messages"};

  Conversation conversation{
      api::openai::read_messages(list, std::bind_front(api::open_local, path.parent_path()), unused)};
  if (conversation.messages.empty()) refuse("{} holds no messages; add at least one", path.string());
  unused.add_notice(path.string(), conversation.notices);
  return conversation;
}

}  // namespace foveal
