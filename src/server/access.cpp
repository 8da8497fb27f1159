#include "server/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"

namespace foveal::server {
namespace {

std::string_view after_scheme(std::string_view url) {
  const std::size_t at = url.find("://");
  return at == std::string_view::npos ? url : url.substr(at + 3);
}

/// Without a port, the brackets of IPv6 or a closing dot.
std::string host_name(std::string_view host) {
  if (host.starts_with('[')) return lowercase(host.substr(1, host.find(']') - 1));
  if (std::ranges::count(host, ':') <= 1) host = host.substr(0, host.find_first_of(":/"));
  if (host.ends_with('.')) host.remove_suffix(1);
  return lowercase(host);
}

bool is_numeric(const std::string& name) {
  in6_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 || inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

bool is_listed(const std::vector<std::string>& list, std::string_view item) {
  return std::ranges::any_of(list, [&](const std::string& entry) { return entry == item || entry == "*"; });
}

}  // namespace

Access::Access(const Options& options, bool on_loopback)
    : on_loopback_(on_loopback), key_(options.api_key), hosts_{"localhost", "::1", host_name(options.host)} {
  for (const std::string& host : options.hosts) hosts_.push_back(host_name(after_scheme(host)));
  for (const std::string& origin : options.origins) {
    if (origin != "*" && origin != "null" && after_scheme(origin) == origin) {
      refuse("--allow-origin is '{0}', but needs a scheme, as in https://{0}", origin);
    }
    origins_.push_back(lowercase(origin.substr(0, origin.find_last_not_of('/') + 1)));
  }
}

// Only a name can be pointed at this machine by a stranger, so a server on a network takes any address.
bool Access::admits_host(const std::string& name) const {
  return is_listed(hosts_, name) || (is_numeric(name) && (!on_loopback_ || name.starts_with("127.")));
}

void Access::check_site(Connection& connection) const {
  const std::optional<std::string_view> host = connection.header("Host");
  if (host && !admits_host(host_name(*host))) {
    throw HttpError(
        403, "host_not_allowed",
        fmt::format("the host '{0}' is not allowed; start the server with --allow-host {0}", host_name(*host)));
  }
  connection.add_header("Vary", "Origin");
  const std::optional<std::string_view> origin = connection.header("Origin");
  if (!origin) return;
  if (is_listed(origins_, lowercase(*origin))) return connection.add_header("Access-Control-Allow-Origin", *origin);
  if (host && lowercase(after_scheme(*origin)) == lowercase(*host)) return;
  throw HttpError(403, "origin_not_allowed",
                  fmt::format("the origin '{0}' is not allowed; start the server with --allow-origin {0}", *origin));
}

void Access::check_key(const Connection& connection, std::string_view own_header) const {
  if (key_.empty()) return;
  const auto is_key = [&](std::string_view given) {
    given = trim(given);
    return given.size() == key_.size() && CRYPTO_memcmp(given.data(), key_.data(), given.size()) == 0;
  };
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view authorization = connection.header("Authorization").value_or("");
  if (lowercase(authorization).starts_with(kScheme) && is_key(authorization.substr(kScheme.size()))) return;
  if (!own_header.empty() && is_key(connection.header(own_header).value_or(""))) return;
  throw HttpError(401, "invalid_api_key",
                  fmt::format("the API key is missing or wrong; send the server's --api-key as a Bearer token{}{}",
                              own_header.empty() ? "" : ", or in ", own_header));
}

}  // namespace foveal::server
