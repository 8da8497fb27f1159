#pragma once

#include "server/http/connection.h"
#include "server/options.h"

namespace foveal::server {

/// Who may talk to the server. Each check throws an `HttpError` that names the option which would admit the request.
class Access {
 public:
  Access(const Options& options, bool on_loopback);

  /// Keeps a web site from driving the server, under its own name or from its own pages. Adds CORS's headers.
  void check_site(Connection& connection) const;
  /// The key may be a Bearer token, or in the API's `own_header`.
  void check_key(const Connection& connection, std::string_view own_header) const;

 private:
  bool admits_host(const std::string& name) const;

  bool on_loopback_;
  std::string key_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
};

}  // namespace foveal::server
