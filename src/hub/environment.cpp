#include "hub/environment.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <initializer_list>

#include "base/error.h"
#include "foveal/hub.h"
#include "platform/bundle.h"
#include "platform/file.h"
#include "platform/variables.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

bool is_true(const std::string& value) {
  return std::ranges::any_of(std::initializer_list<const char*>{"1", "on", "yes", "true"},
                             [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; });
}

/// As Python's `expandvars`, which leaves a variable that is not set as it is written.
fs::path expand(const std::string& given) {
  std::string path = expand_home(given);
  for (std::size_t dollar = 0; (dollar = path.find('$', dollar)) != std::string::npos;) {
    const bool has_braces = path[dollar + 1] == '{';
    const std::size_t first = dollar + (has_braces ? 2 : 1);
    std::size_t end = first;
    while (std::isalnum(static_cast<unsigned char>(path[end])) != 0 || path[end] == '_') ++end;
    const char* value = has_braces && path[end] != '}' ? nullptr : std::getenv(path.substr(first, end - first).c_str());
    if (value != nullptr) path.replace(dollar, end - dollar + (has_braces ? 1 : 0), value);
    dollar += value != nullptr ? std::strlen(value) : 1;
  }
  return path;
}

fs::path hf_home() {
  if (const std::string home = variable({"HF_HOME"}); !home.empty()) return expand(home);
  if (user_caches().empty()) fail("cannot find the Hugging Face cache, as HOME is not set; set HF_HOME to a folder");
  return user_caches() / "huggingface";
}

std::string read_token() {
  if (is_true(variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))) return {};
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty()) {
    const std::string named = variable({"HF_TOKEN_PATH"});
    if (named.empty() && variable({"HF_HOME", "XDG_CACHE_HOME", "HOME"}).empty()) return {};
    const fs::path path = named.empty() ? hf_home() / "token" : expand(named);
    if (std::error_code unreadable; fs::exists(path, unreadable)) token = read_file(path, 1 << 16);
  }
  // This drops a BOM and line ends, which would otherwise break the header.
  std::erase_if(token, [](unsigned char c) { return c <= ' ' || c >= 0x7f; });
  return token;
}

}  // namespace

fs::path hub_cache_folder() {
  const std::string named = variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  return fs::absolute(named.empty() ? hf_home() / "hub" : expand(named));
}

bool may_make_symlinks() { return !is_true(variable({"HF_HUB_DISABLE_SYMLINKS"})); }

HubSettings HubSettings::for_any_host() {
  HubSettings settings{.ca_file = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
                       .ca_folder = variable({"SSL_CERT_DIR"})};
  if (settings.ca_file.empty()) settings.ca_file = bundled_authorities();
  const long seconds = std::strtol(variable({"HF_HUB_DOWNLOAD_TIMEOUT"}).c_str(), nullptr, 10);
  if (seconds > 0) settings.stall_seconds = std::min(seconds, 86400L);
  return settings;
}

HubSettings HubSettings::from_environment(const std::string& wanted) {
  if (is_true(variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}))) {
    fail("cannot download {} in offline mode; unset {} to allow it", wanted,
         variable({"HF_HUB_OFFLINE"}).empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE");
  }
  HubSettings settings = for_any_host();
  settings.endpoint = variable({"HF_ENDPOINT"});
  settings.token = read_token();
  if (settings.endpoint.empty()) settings.endpoint = "https://huggingface.co";
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  return settings;
}

}  // namespace foveal
