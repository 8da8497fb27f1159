#pragma once

#include "server/service.h"

namespace foveal::server {

struct Route {
  /// Names it in the log and the metrics.
  std::string_view label() const;
  bool matches(std::string_view asked_path) const;
  bool takes(std::string_view asked_method) const;
  /// What a path that matches has in place of the star.
  std::string_view wildcard_in(std::string_view asked_path) const;

  std::string_view method;
  std::string_view path;  ///< It may end in a slash and a star, which stands for the rest of the path.
  const api::Protocol& protocol;
  Handler handler;
  bool needs_key = true;
  bool (*also_matches)(std::string_view path) = nullptr;
  std::string_view only_with_header;  ///< Tells apart two APIs that have the same path.
};

/// The first route that has the request's path, preferring one that takes its method. Null if there is none.
const Route* find_route(const Connection& connection);

/// Says that no route has the path.
[[noreturn]] void refuse_path(std::string_view path);

/// Gives errors their form where no API's route was asked for.
const api::Protocol& default_protocol();
/// That of the API that a request with no route was probably meant for.
const api::Protocol& protocol_near(const Connection& connection);

}  // namespace foveal::server
