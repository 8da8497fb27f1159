#include "server/media_sources.h"

#include <curl/curl.h>

#include <algorithm>
#include <climits>

#include "api/media_url.h"
#include "base/ascii.h"
#include "base/error.h"
#include "hub/http.h"
#include "media/format.h"
#include "platform/bundle.h"
#include "platform/file.h"

namespace foveal::server {
namespace {

constexpr int kMostMediaRedirects = 5;
constexpr long kDownloadSeconds = 60;

[[noreturn]] void refuse_large(const std::string& source) {
  refuse("{} brings the request's files past the limit of a body; send less, or raise --max-body-mib", source);
}

struct Download {
  const std::string& source;
  std::int64_t most_bytes;
  const std::function<void()>& on_waiting;
  const MediaSources::OnBytes& on_bytes_taken;
  std::string bytes;
  std::exception_ptr failure;  ///< Exceptions must not pass through libcurl.

  template <class Work>
  bool attempt(const Work& work) {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }
};

std::size_t on_bytes(char* data, std::size_t /*one*/, std::size_t size, Download* download) {
  const auto keep = [&] {
    if (std::ssize(download->bytes.append(data, size)) > download->most_bytes) refuse_large(download->source);
    download->on_bytes_taken(static_cast<std::int64_t>(size));
  };
  return download->attempt(keep) ? size : 0;
}

int on_tick(Download* download, curl_off_t /*expected*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
            curl_off_t /*sent*/) {
  return download->attempt(download->on_waiting) ? 0 : 1;
}

}  // namespace

MediaSources::MediaSources(const Options& options) {
  for (const std::filesystem::path& folder : options.media_folders) {
    if (std::error_code error; !is_directory(folder, error))
      refuse("--allow-media-dir {} is not a folder", folder.string());
    folders_.push_back(canonical(folder));
  }
  for (const std::string& host : options.media_hosts) {
    if (host.find('/') != std::string::npos)
      refuse("--allow-media-host is '{}'; give only the host, or host:port", host);
    hosts_.push_back(lowercase(host));
  }
}

Media MediaSources::open(const std::string& address, const std::string& source, std::int64_t& bytes_left,
                         const std::function<void()>& on_waiting, const OnBytes& on_bytes_taken) const {
  const bool is_web = api::has_scheme(address, "http") || api::has_scheme(address, "https");
  if (!is_web && !api::has_scheme(address, "file")) {
    refuse("{} is not a URL that the server takes; send the file as data:image/png;base64,...", source);
  }
  Media media = is_web ? Media{source, std::make_shared<const std::string>(
                                           download(address, source, bytes_left, on_waiting, on_bytes_taken))}
                       : open_file(address, source, bytes_left, on_bytes_taken);
  bytes_left -= std::ssize(*media.bytes);
  if (bytes_left < 0) refuse_large(source);
  return media;
}

Media MediaSources::open_file(const std::string& url, const std::string& source, std::int64_t most_bytes,
                              const OnBytes& on_bytes_taken) const {
  const std::string given = api::path_in_file_url(url);
  std::error_code error;
  const bool is_path = given.starts_with('/') && given.size() <= PATH_MAX && given.find('\0') == std::string::npos;
  const std::filesystem::path path = is_path ? std::filesystem::canonical(given, error) : "";
  const auto holds = [&](const std::filesystem::path& folder) { return stays_inside(path.lexically_relative(folder)); };
  // One message for all, so that nobody learns what exists elsewhere.
  if (path.empty() || std::ranges::none_of(folders_, holds) || !is_regular_file(path, error)) {
    refuse("{} is no file in a folder that --allow-media-dir names; check its path, or send it as a data: URL", source);
  }
  const File file(path);
  const Format format = detect_format(file.peek(kSignatureBytes));
  const bool stays_on_disk = format == Format::kPdf || format == Format::kRecording;
  if (!stays_on_disk && file.size() > most_bytes) refuse_large(source);
  if (!stays_on_disk) on_bytes_taken(file.size());
  Media media = Media::from_file(path);
  media.name = source;
  return media;
}

std::string MediaSources::download(std::string url, const std::string& source, std::int64_t most_bytes,
                                   const std::function<void()>& on_waiting, const OnBytes& on_bytes_taken) const {
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* handle = owner.get();
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "foveal/" FOVEAL_VERSION);
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, kDownloadSeconds);
  curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
  if (const auto file = bundled_authorities(); !file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, file.c_str());
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_bytes);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
  // Redirects are followed here, so that each host is checked.
  for (int hop = 0; hop <= kMostMediaRedirects; ++hop) {
    const auto [scheme, host, port] = parts_of_url(url);
    if (host.empty()) refuse("{} is not a valid URL", source);
    if (std::ranges::count(hosts_, host) + std::ranges::count(hosts_, fmt::format("{}:{}", host, port)) == 0) {
      const bool allows_another_port =
          std::ranges::any_of(hosts_, [&, name = host](const std::string& one) { return one.starts_with(name + ":"); });
      refuse(
          "{0} is on {1}, from which the server does not fetch; send it as a data: URL, or start the server with "
          "--allow-media-host {1}",
          source, allows_another_port ? fmt::format("{}:{}", host, port) : host);
    }
    Download download{source, most_bytes, on_waiting, on_bytes_taken};
    curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &download);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &download);
    const CURLcode code = curl_easy_perform(handle);
    if (download.failure) std::rethrow_exception(download.failure);
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_HTTP_RETURNED_ERROR) refuse("cannot fetch {}: {} answered with status {}", source, host, status);
    if (code != CURLE_OK) refuse("cannot fetch {} from {}: {}", source, host, curl_easy_strerror(code));
    const char* next = nullptr;
    curl_easy_getinfo(handle, CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr) return std::move(download.bytes);
    url = next;
  }
  refuse("cannot fetch {}: it redirects more than {} times", source, kMostMediaRedirects);
}

}  // namespace foveal::server
