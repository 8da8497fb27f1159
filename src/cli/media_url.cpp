#include "cli/media_url.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <climits>
#include <memory>

#include "base/error.h"
#include "base/variables.h"
#include "cli/typed_text.h"

namespace foveal {
namespace {

std::string decode_data_url(const std::string& url, const std::string& source) {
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
  return bytes;
}

std::string path_in_file_url(std::string_view url) {
  url.remove_prefix(std::string_view("file:").size());
  if (lowercase(url).starts_with("//localhost/")) url.remove_prefix(std::string_view("//localhost").size());
  if (url.starts_with("//")) url.remove_prefix(2);
  int length = 0;
  const std::unique_ptr<char, void (*)(void*)> path(curl_easy_unescape(nullptr, std::string(url).c_str(), 0, &length),
                                                    curl_free);
  return {path.get(), static_cast<std::size_t>(length)};
}

}  // namespace

Media read_media_url(const std::string& url, const std::filesystem::path& folder, const std::string& source) {
  const std::string start = lowercase(std::string_view(url).substr(0, 8));
  if (start.starts_with("data:")) return {source, std::make_shared<const std::string>(decode_data_url(url, source))};
  if (start.starts_with("http://") || start.starts_with("https://")) {
    refuse("{} is a web address, which foveal does not fetch; download the file and give its path", source);
  }
  const std::string path = start.starts_with("file:") ? path_in_file_url(url) : expand_home(url);
  if (path.empty() || path.size() > PATH_MAX || path.find('\0') != std::string::npos) {
    refuse("{} is not a path or a URL; base64 needs data:image/png;base64, before it", source);
  }
  return Media::from_file(folder / path);
}

}  // namespace foveal
