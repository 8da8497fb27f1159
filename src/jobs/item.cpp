#include "jobs/item.h"

#include <fmt/core.h>

#include "text/utf8.h"

namespace foveal::jobs {

std::string id_of_path(std::string_view path) {
  std::string id;
  while (!path.empty()) {
    const Utf8Character character = first_character(path);
    const bool is_whole = character.status == Utf8Character::kWhole;
    id += is_whole ? path.substr(0, character.size) : fmt::format("%{:02X}", static_cast<unsigned char>(path[0]));
    path.remove_prefix(is_whole ? character.size : 1);
  }
  return id;
}

}  // namespace foveal::jobs
