#include "platform/variables.h"

#include <cstdlib>

namespace foveal {

std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

std::string expand_home(const std::string& path) {
  const std::string home = variable({"HOME"});
  return !home.empty() && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

std::filesystem::path user_caches() {
  if (const std::string caches = variable({"XDG_CACHE_HOME"}); !caches.empty()) return expand_home(caches);
  const std::filesystem::path home = variable({"HOME"});
  return home.empty() ? home : home / ".cache";
}

}  // namespace foveal
