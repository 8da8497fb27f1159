#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace foveal::server {

using Clock = std::chrono::steady_clock;

/// The client has gone, or has stopped reading. Nothing more can be said to it.
struct HungUp {};

/// One end of a TCP connection, or a port that waits for them. No call waits past its deadline.
class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  /// Takes the port. Connections are turned down until `listen`.
  static Socket bind(const std::string& host, int port);
  void listen();
  /// Nothing if the connection broke while it waited.
  std::optional<Socket> accept();

  /// As a URL writes it.
  std::string address() const;
  bool is_loopback() const;

  /// False at the deadline, or if `interruption` can be read and the socket cannot.
  bool await_input(Clock::time_point deadline, int interruption = -1) const;
  /// What has arrived. Throws `HungUp` at the end.
  std::size_t read(std::span<char> out);
  void write(std::string_view bytes, Clock::duration patience);
  bool has_hung_up() const;

  /// Ends the output, and drops the input until it ends too. Closing on unread input could destroy the last reply.
  void linger(Clock::time_point deadline);

 private:
  int descriptor_;
};

}  // namespace foveal::server
