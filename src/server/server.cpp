#include "server/server.h"

#include <pthread.h>

#include <csignal>
#include <future>
#include <list>

#include "base/error.h"
#include "server/responses.h"
#include "server/routes.h"

namespace foveal::server {
namespace {

/// Past the limit, so many more connections are told why they are turned away. Further ones are only closed.
constexpr int kMostTurnedAway = 64;
constexpr std::chrono::seconds kPatienceWithTurnedAway(2);

/// A terminal or systemd signals all our processes. The decoders that this thread starts inherit its mask, and finish.
void block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/// Each connection has a thread, and `ulimit -d` and `ulimit -v` count all of its stack, which is 8 MB by default.
void shrink_stacks_of_new_threads() {
  constexpr std::size_t kStackBytes = 2 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

Server::Server(Options options)
    : options_(std::move(options)),
      port_(std::make_unique<Socket>(Socket::bind(options_.host, options_.port))),
      access_(options_, port_->is_loopback()),
      media_(options_) {
  if (stop_event_.descriptor() < 0) fail("cannot start the server, as no more files can be opened; raise ulimit -n");
}

std::string Server::listen() {
  port_->listen();
  return port_->address();
}

void Server::stop() noexcept {
  stopping_ = true;
  stop_event_.set();
}

void Server::run(const Models& models, const Request& defaults, const Log& log) {
  Service service{models, defaults, options_, media_};
  Router router(service, access_, log);
  shrink_stacks_of_new_threads();
  Allowance connections(options_.max_connections);
  std::list<std::future<void>> threads;
  while (!stopping_) {
    const bool has_caller = port_->await_input(Clock::now() + std::chrono::seconds(1), stop_event_.descriptor());
    threads.remove_if(
        [](const auto& thread) { return thread.wait_for(Clock::duration()) == std::future_status::ready; });
    std::optional<Socket> socket = has_caller ? port_->accept() : std::nullopt;
    if (!socket || std::ssize(threads) >= options_.max_connections + kMostTurnedAway) continue;
    const auto talk = [&](Socket caller, std::optional<Allowance::Share> place) {
      block_stop_signals();
      converse(std::move(caller), router, !place);
    };
    try {
      threads.push_back(std::async(std::launch::async, talk, *std::move(socket), connections.take(1)));
    } catch (const std::system_error& error) {
      log(fmt::format("a connection was dropped, as no thread could start: {}", error.what()));
    }
  }
  port_.reset();
  log("Stopping once the running requests are answered; a second signal stops at once");
}

void Server::converse(Socket socket, Router& router, bool is_one_too_many) {
  Connection connection(std::move(socket),
                        is_one_too_many ? kPatienceWithTurnedAway : std::chrono::seconds(options_.idle_seconds));
  try {
    try {
      while (connection.await_request(stop_event_.descriptor())) {
        if (stopping_ || is_one_too_many) connection.close_after_response();
        if (is_one_too_many) {
          throw HttpError(503, "overloaded",
                          fmt::format("the server has its {} connections; try again later, or raise --max-connections",
                                      options_.max_connections));
        }
        router.handle(connection);
      }
    } catch (const HttpError& error) {
      respond_error(connection, default_protocol(), failure_of(error, {}));
    }
  } catch (const HungUp&) {
    return;
  }
}

}  // namespace foveal::server
