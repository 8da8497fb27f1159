#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "foveal/error.h"
#include "hub/environment.h"

namespace foveal {

/// A failure that may pass if the request is made again.
class TransientError : public Error {
 public:
  using Error::Error;
};

struct HttpResponse {
  int status = 0;
  bool from_hub = false;                       ///< Rather than from a host that the hub redirected to.
  std::map<std::string, std::string> headers;  ///< With lowercase names.
  std::string complaint;                       ///< The start of the body, if the status is that of an error.

  /// Empty if there is no such header.
  std::string header(const std::string& name) const;
};

struct HttpRequest {
  std::string path;  ///< Under the endpoint, and already escaped.
  std::int64_t first_byte = 0;
  /// Takes the pieces of a successful response's body. Without it, the request is a HEAD.
  std::function<void(const HttpResponse&, std::string_view)> on_body;
  /// Says whether a redirect's own headers are the answer.
  std::function<bool(const HttpResponse&)> stop_at = [](const HttpResponse&) { return false; };
  std::string form;  ///< If it is not empty, the request is a POST of these fields, which are already escaped.
};

/// Requests to the hub over connections that stay open. The token goes to the endpoint's own origin and nowhere else.
class Http {
 public:
  explicit Http(HubSettings settings);

  /// Follows redirects. Throws if there is no whole response, but not for its status.
  HttpResponse send(const HttpRequest& request);

  const std::string& host() const { return host_; }
  bool has_token() const { return !settings_.token.empty(); }
  void set_token(std::string token) { settings_.token = std::move(token); }

 private:
  HttpResponse send_once(const std::string& url, const HttpRequest& request);

  HubSettings settings_;
  std::string origin_;
  std::string host_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// As libcurl reads a URL. All are empty if it is malformed.
struct UrlParts {
  std::string scheme;
  std::string host;  ///< In lowercase.
  std::string port;
};

UrlParts parts_of_url(const std::string& url);

/// Percent-encodes all but letters, digits and "-._~".
std::string escape_url_part(std::string_view text);

}  // namespace foveal
