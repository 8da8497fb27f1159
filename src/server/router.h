#pragma once

#include "server/access.h"
#include "server/service.h"

namespace foveal::server {

/// Admits each request, hands it to its route, and reports how it went. Safe from several threads.
class Router {
 public:
  /// All must outlive this.
  Router(Service& service, const Access& access, const Log& log) : service_(service), access_(access), log_(log) {}

  /// Reads the request that has begun, and responds.
  void handle(Connection& connection);

 private:
  void report(const std::string& label, int status, const std::string& reason, const Exchange& exchange,
              double seconds);

  Service& service_;
  const Access& access_;
  const Log& log_;
};

}  // namespace foveal::server
