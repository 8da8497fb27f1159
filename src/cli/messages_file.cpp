#include "cli/messages_file.h"

#include <climits>

#include "base/error.h"
#include "base/variables.h"
#include "cli/typed_text.h"
#include "openai/media_url.h"
#include "openai/messages.h"

namespace foveal {
namespace {

Media open_local(const std::filesystem::path& folder, const std::string& address, const std::string& source) {
  if (openai::has_scheme(address, "http") || openai::has_scheme(address, "https")) {
    refuse("{} is a web address, which foveal does not fetch; download the file and give its path", source);
  }
  const std::string path =
      openai::has_scheme(address, "file") ? openai::path_in_file_url(address) : expand_home(address);
  if (path.empty() || path.size() > PATH_MAX || path.find('\0') != std::string::npos) {
    refuse("{} is not a path or a URL; base64 needs data:image/png;base64, before it", source);
  }
  return Media::from_file(folder / path);
}

}  // namespace

Conversation read_messages_file(const std::filesystem::path& path) {
  const Json root = parse_json(read_text_file(path), path.string());
  const openai::Field file{root, path.string()};
  openai::UnusedFields unused;
  if (root.is_object()) unused.allow_only(file, {"messages"});
  const openai::Field list{root.is_object() ? file["messages"].value : root, path.string() + ": messages"};

  Conversation conversation{openai::read_messages(list, std::bind_front(open_local, path.parent_path()), unused)};
  if (conversation.messages.empty()) refuse("{} holds no messages; add at least one", path.string());
  unused.add_notice(path.string(), conversation.notices);
  return conversation;
}

}  // namespace foveal
