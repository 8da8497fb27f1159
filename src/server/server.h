#pragma once

#include "platform/poll_event.h"
#include "server/router.h"

namespace foveal::server {

/// An HTTP server for the routes of routes.cpp, with a thread for each connection.
class Server {
 public:
  /// Takes the port and checks the options, so that neither fails after a model has taken minutes to load.
  explicit Server(Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Connections wait from now on. Gives the address.
  std::string listen();
  bool is_loopback() const { return port_->is_loopback(); }

  /// Serves until `stop`, and then until the requests that have begun are answered.
  void run(const Models& models, const Request& defaults, const Log& log);

  /// Safe in any thread and in a signal handler.
  void stop() noexcept;

 private:
  void converse(Socket socket, Router& router, bool is_one_too_many);

  Options options_;
  std::unique_ptr<Socket> port_;
  Access access_;
  MediaSources media_;
  PollEvent stop_event_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace foveal::server
