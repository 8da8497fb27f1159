#include "jobs/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/ascii.h"
#include "text/utf8.h"

namespace foveal::jobs {

DocumentNames::DocumentNames(std::unordered_map<std::string, std::string> given) : given_(std::move(given)) {
  for (const auto& [id, name] : given_) taken_.insert(lowercase(name));
}

const std::string& DocumentNames::name(const std::string& id, const std::string& wanted) {
  const auto [place, is_new] = given_.try_emplace(id, file_name_of(wanted));
  const std::string plain = place->second;
  for (int copy = 2; is_new && !taken_.insert(lowercase(place->second)).second; ++copy) {
    place->second = fmt::format("{}-{}", plain, copy);
  }
  return place->second;
}

std::string file_name_of(std::string text) {
  constexpr std::size_t kLongestName = 200;
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, '_');
  std::filesystem::path inside;
  for (const std::filesystem::path& part : std::filesystem::path(text).relative_path()) {
    std::string name = part.string();
    std::size_t length = std::min(name.size(), kLongestName);
    while (is_continuation_byte(name[length])) --length;
    inside /= name == ".." || name == "." || name.empty() ? "_" : name.substr(0, length);
  }
  return inside.empty() ? "_" : inside.string();
}

}  // namespace foveal::jobs
