#include "server/http/socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <thread>

#include "base/error.h"
#include "platform/sockets.h"

namespace foveal::server {
namespace {

/// Whether any is ready.
bool poll_until(std::span<pollfd> wanted, Clock::time_point deadline) {
  constexpr std::int64_t kLongestMs = 60'000;
  do {
    const std::int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (poll(wanted.data(), wanted.size(), static_cast<int>(std::clamp<std::int64_t>(left, 0, kLongestMs))) > 0)
      return true;
  } while (Clock::now() < deadline);
  return false;
}

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

}  // namespace

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket Socket::bind(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); error != 0) {
    refuse("cannot listen on '{}': {}; give --host an address of this machine", host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  int error = 0;
  for (; found != nullptr; found = found->ai_next) {
    Socket bound(open_stream_socket(found->ai_family));
    switch_on(bound.descriptor_, SOL_SOCKET, SO_REUSEADDR);
    if (::bind(bound.descriptor_, found->ai_addr, found->ai_addrlen) == 0) return bound;
    error = errno;
    if (error == EADDRINUSE) break;
  }
  fail("cannot listen on {}, port {}: {}; choose another --host or --port", host, port, std::strerror(error));
}

void Socket::listen() {
  if (::listen(descriptor_, SOMAXCONN) == 0) return;
  fail("cannot listen on {}: {}; choose another --port", address(), std::strerror(errno));
}

std::optional<Socket> Socket::accept() {
  const int accepted = accept_connection(descriptor_);
  if (accepted < 0) {
    // Without a descriptor to spare the connection stays queued, and waiting for it would spin.
    if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return {};
  }
  switch_on(accepted, IPPROTO_TCP, TCP_NODELAY);
  switch_on(accepted, SOL_SOCKET, SO_KEEPALIVE);
  return Socket(accepted);
}

std::string Socket::address() const {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&own), &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<sockaddr*>(&own), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return fmt::format(fmt::runtime(own.ss_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

bool Socket::is_loopback() const { return address().starts_with("127.") || address().starts_with("[::1]"); }

bool Socket::await_input(Clock::time_point deadline, int interruption) const {
  std::array<pollfd, 2> wanted = {{{descriptor_, POLLIN}, {interruption, POLLIN}}};
  return poll_until(wanted, deadline) && wanted[0].revents != 0;
}

std::size_t Socket::read(std::span<char> out) {
  const ssize_t count = recv(descriptor_, out.data(), out.size(), 0);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) throw HungUp();
  return std::max<ssize_t>(count, 0);
}

void Socket::write(std::string_view bytes, Clock::duration patience) {
  while (!bytes.empty()) {
    if (const ssize_t count = send_without_signal(descriptor_, bytes); count >= 0) {
      bytes.remove_prefix(count);
      continue;
    }
    pollfd wanted{descriptor_, POLLOUT};
    if ((errno != EAGAIN && errno != EINTR) || !poll_until({&wanted, 1}, Clock::now() + patience)) throw HungUp();
  }
}

bool Socket::has_hung_up() const { return has_peer_closed(descriptor_); }

void Socket::linger(Clock::time_point deadline) {
  shutdown(descriptor_, SHUT_WR);
  std::array<char, 1 << 16> dropped;
  while (await_input(deadline) && recv(descriptor_, dropped.data(), dropped.size(), 0) > 0 && Clock::now() < deadline) {
  }
}

}  // namespace foveal::server
