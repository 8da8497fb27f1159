#include "api/media_url.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <climits>
#include <memory>

#include "base/ascii.h"
#include "base/error.h"
#include "platform/variables.h"

namespace foveal::api {

bool has_scheme(std::string_view url, std::string_view scheme) {
  return lowercase(url.substr(0, scheme.size() + 1)) == fmt::format("{}:", scheme);
}

Media read_data_url(const std::string& url, const std::string& source) {
  const std::size_t comma = url.find(',');
  if (comma == std::string::npos || !lowercase(url.substr(0, comma)).ends_with(";base64")) {
    refuse("{} is a data URL that is not base64; write it as data:image/png;base64,...", source);
  }
  std::string digits = url.substr(comma + 1);
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  digits.erase(digits.find_last_not_of('=') + 1);
  const std::size_t length = digits.size() * 3 / 4;
  const bool is_well_formed = digits.size() % 4 != 1 && digits.find('=') == std::string::npos;
  digits.append((4 - digits.size() % 4) % 4, '=');

  std::string bytes(digits.size() / 4 * 3, '\0');
  const int decoded = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                      reinterpret_cast<const unsigned char*>(digits.data()), std::ssize(digits));
  if (!is_well_formed || decoded != std::ssize(bytes)) refuse("{} holds damaged base64; encode the file again", source);
  bytes.resize(length);
  return {source, std::make_shared<const std::string>(std::move(bytes))};
}

std::string base64_of(std::string_view bytes) {
  std::string digits((bytes.size() + 2) / 3 * 4 + 1, '\0');
  digits.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return digits;
}

std::string path_in_file_url(std::string_view url) {
  url.remove_prefix(std::string_view("file:").size());
  if (lowercase(url).starts_with("//localhost/")) url.remove_prefix(std::string_view("//localhost").size());
  if (url.starts_with("//")) url.remove_prefix(2);
  return unescape(url);
}

std::string unescape(std::string_view text) {
  int length = 0;
  const std::unique_ptr<char, void (*)(void*)> bytes(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &length),
                                                     curl_free);
  return {bytes.get(), static_cast<std::size_t>(length)};
}

std::string local_path(const std::string& address) {
  return has_scheme(address, "file") ? path_in_file_url(address) : expand_home(address);
}

Media open_local(const std::filesystem::path& folder, const std::string& address, const std::string& source) {
  if (has_scheme(address, "http") || has_scheme(address, "https")) {
    refuse("{} is a web address, which foveal does not fetch; download the file and give its path", source);
  }
  const std::string path = local_path(address);
  if (path.empty() || path.size() > PATH_MAX || path.find('\0') != std::string::npos) {
    refuse("{} is not a path or a URL; base64 needs data:image/png;base64, before it", source);
  }
  return Media::from_file(folder / path);
}

}  // namespace foveal::api
