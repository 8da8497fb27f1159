#pragma once

#include "api/protocol.h"
#include "base/units.h"
#include "server/http/connection.h"

namespace foveal::server {

/// The way to a client while its call is worked on. Nothing is sent to one that did not ask for a stream.
class ResponseStream {
 public:
  ResponseStream(Connection& connection, const api::Protocol& protocol, bool is_wanted)
      : connection_(connection), protocol_(protocol), is_wanted_(is_wanted) {}

  /// Throws `HungUp` if the client has gone. A stream that has been silent for a second is told the progress, so that
  /// no proxy gives up on it.
  void keep_alive();
  void set_progress(double fraction) { progress_ = fraction; }

  /// The headers go before the first frames, even if those are none.
  void send(std::string_view frames);

 private:
  Connection& connection_;
  const api::Protocol& protocol_;
  bool is_wanted_;
  double progress_ = 0;
  Stopwatch silence_;
};

}  // namespace foveal::server
