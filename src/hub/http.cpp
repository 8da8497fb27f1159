#include "hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <exception>
#include <new>

#include "base/ascii.h"
#include "base/error.h"

namespace foveal {
namespace {

constexpr int kMaxRedirects = 10;
constexpr std::size_t kComplaintBytes = 4096;
constexpr long kBufferBytes = 512 << 10;

/// Empty if the URL is malformed.
std::string url_part(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), which, &part, CURLU_DEFAULT_PORT) != CURLUE_OK) {
    return {};
  }
  return std::unique_ptr<char, void (*)(void*)>(part, curl_free).get();
}

std::string origin_of(const std::string& url) {
  const auto [scheme, host, port] = parts_of_url(url);
  return fmt::format("{}://{}:{}", scheme, host, port);
}

void read_head(CURL* handle, HttpResponse& response) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header)) != nullptr;) {
    response.headers[lowercase(header->name)] = header->value;
  }
}

struct Transfer {
  CURL* handle;
  const HttpRequest& request;
  HttpResponse response;
  std::exception_ptr error;  ///< Exceptions must not pass through libcurl.
};

std::size_t on_data(char* data, std::size_t /*one*/, std::size_t bytes, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.response.status == 0) read_head(transfer.handle, transfer.response);
    if (transfer.response.status / 100 == 2) transfer.request.on_body(transfer.response, {data, bytes});
    std::string& complaint = transfer.response.complaint;
    if (transfer.response.status >= 400) complaint.append(data, std::min(bytes, kComplaintBytes - complaint.size()));
    return bytes;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

[[noreturn]] void fail_transfer(CURLcode code, const std::string& host, const HubSettings& settings) {
  const char* cause = curl_easy_strerror(code);
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      fail("cannot verify the certificate of {}: {}; set SSL_CERT_FILE to your network's CA bundle", host, cause);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
      fail("the hub sent a link that is not HTTP or HTTPS; check {}", settings.endpoint_variable);
    case CURLE_OPERATION_TIMEDOUT:
      throw TransientError(fmt::format("{} sent nothing for {} s; check the network and run the command again", host,
                                       settings.stall_seconds));
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      throw TransientError(fmt::format("cannot reach {}: {}; check the network, HTTPS_PROXY and {}", host, cause,
                                       settings.endpoint_variable));
    default:
      throw TransientError(
          fmt::format("the connection to {} broke: {}; check the network and run the command again", host, cause));
  }
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

Http::Http(HubSettings settings)
    : settings_(std::move(settings)),
      origin_(origin_of(settings_.endpoint)),
      host_(url_part(settings_.endpoint, CURLUPART_HOST)),
      handle_(curl_easy_init(), curl_easy_cleanup) {
  if (!origin_.starts_with("http://") && !origin_.starts_with("https://")) {
    refuse("{} is not a URL; give one that starts with https:// or http://, or unset it", settings_.endpoint_variable);
  }
  CURL* handle = handle_.get();
  if (handle == nullptr) throw std::bad_alloc();
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "foveal/" FOVEAL_VERSION);
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, kBufferBytes);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, long{settings_.stall_seconds});
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, long{settings_.stall_seconds});
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_data);
  if (!settings_.ca_file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, settings_.ca_file.c_str());
  if (!settings_.ca_folder.empty()) curl_easy_setopt(handle, CURLOPT_CAPATH, settings_.ca_folder.c_str());
}

HttpResponse Http::send(const HttpRequest& request) {
  std::string url = settings_.endpoint + request.path;
  for (int hop = 0; hop <= kMaxRedirects; ++hop) {
    HttpResponse response = send_once(url, request);
    const char* next = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr || request.stop_at(response)) return response;
    url = next;
  }
  fail("{} redirects more than {} times; check {} and the proxy", host_, kMaxRedirects, settings_.endpoint_variable);
}

HttpResponse Http::send_once(const std::string& url, const HttpRequest& request) {
  CURL* handle = handle_.get();
  Transfer transfer{handle, request, {.from_hub = origin_of(url) == origin_}};
  const std::string authorization = "Authorization: Bearer " + settings_.token;
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      transfer.response.from_hub && has_token() ? curl_slist_append(nullptr, authorization.c_str()) : nullptr,
      curl_slist_free_all);
  const std::string range = fmt::format("{}-", request.first_byte);

  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, request.on_body ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  if (!request.form.empty() && transfer.response.from_hub)
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.form.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_RANGE, request.first_byte > 0 ? range.c_str() : nullptr);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  const CURLcode code = curl_easy_perform(handle);

  if (transfer.error) std::rethrow_exception(transfer.error);
  if (code != CURLE_OK) fail_transfer(code, url_part(url, CURLUPART_HOST), settings_);
  if (transfer.response.status == 0) read_head(handle, transfer.response);
  return std::move(transfer.response);
}

UrlParts parts_of_url(const std::string& url) {
  return {url_part(url, CURLUPART_SCHEME), lowercase(url_part(url, CURLUPART_HOST)), url_part(url, CURLUPART_PORT)};
}

std::string escape_url_part(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace foveal
