#include "jobs/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/ascii.h"
#include "text/utf8.h"

namespace foveal::jobs {
namespace {

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestPath = 3000;

/// Cuts no character in two.
std::string start_of(const std::string& name, std::size_t most_bytes) {
  std::size_t length = std::min(name.size(), most_bytes);
  while (is_continuation_byte(name[length])) --length;
  return name.substr(0, length);
}

}  // namespace

DocumentNames::DocumentNames(std::unordered_map<std::string, std::string> given) : given_(std::move(given)) {
  for (const auto& [id, name] : given_) take(name);
}

bool DocumentNames::take(const std::string& name) {
  const std::string file = lowercase(name) + ".md";
  if (folders_.contains(file) || !files_.insert(file).second) return false;
  for (std::size_t slash = file.find('/'); slash != std::string::npos; slash = file.find('/', slash + 1)) {
    folders_.insert(file.substr(0, slash));
  }
  return true;
}

std::string DocumentNames::clear_of_files(const std::string& name) const {
  std::string clear;
  for (const char character : name) {
    if (character == '/' && files_.contains(lowercase(clear))) clear += '_';
    clear += character;
  }
  return clear;
}

const std::string& DocumentNames::name(const std::string& id, const std::string& wanted) {
  const auto [place, is_new] = given_.try_emplace(id);
  if (!is_new) return place->second;
  const std::string plain = place->second = clear_of_files(file_name_of(wanted));
  // The longest names must make room for the number.
  const std::string stem = start_of(plain, plain.rfind('/') + 1 + kLongestName - 10);
  for (int copy = 2; !take(place->second); ++copy) place->second = fmt::format("{}-{}", stem, copy);
  return place->second;
}

std::string file_name_of(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, '_');
  std::filesystem::path inside;
  for (const std::filesystem::path& part : std::filesystem::path(text).relative_path()) {
    const std::string name = part.string();
    inside /= name == ".." || name == "." || name.empty() ? "_" : start_of(name, kLongestName);
  }
  if (inside.native().size() <= kLongestPath) return inside.empty() ? "_" : inside.string();
  std::ranges::replace(text, '/', '_');
  return file_name_of(std::move(text));
}

}  // namespace foveal::jobs
