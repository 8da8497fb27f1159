#include "jobs/item.h"

#include <fmt/format.h>

#include <filesystem>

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

std::string id_of_file(const std::string& path) {
  std::string id = id_of_path(path);
  const std::string rival = id != path ? id : path.substr(0, path.rfind("#page="));
  if (std::error_code missing; rival != path && std::filesystem::is_regular_file(rival, missing)) {
    id.insert(id.rfind('/') + 1, "./");
  }
  return id;
}

}  // namespace foveal::jobs
