#pragma once

#include "api/openai/reply.h"
#include "base/units.h"
#include "foveal/engine.h"
#include "server/http/connection.h"
#include "server/metrics.h"

namespace foveal::server {

/// Keeps a client company while its call is worked on.
class Attendant {
 public:
  Attendant(Connection& connection, bool streams) : connection_(connection), streams_(streams) {}

  /// Throws `HungUp` if the client has gone. A stream that has been silent for a second gets its headers, or a comment.
  void look_after();
  void start_stream();
  void send(const Json& chunk);

  double progress = 0;

 private:
  Connection& connection_;
  bool streams_;
  Stopwatch silence_;
};

/// Submits a call and sends its answers. What ends it early also cancels them.
openai::Usage complete(const openai::Call& call, const std::string& model, Engine& engine, Metrics& metrics,
                       Connection& connection, Attendant& attendant);

}  // namespace foveal::server
