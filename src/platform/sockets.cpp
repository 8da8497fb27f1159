#include "platform/sockets.h"

#include <poll.h>
#include <sys/socket.h>

namespace foveal {

int open_stream_socket(int address_family) {
  return socket(address_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int accept_connection(int listener) { return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); }

ssize_t send_without_signal(int connection, std::string_view bytes) {
  return send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

bool has_peer_closed(int connection) {
  pollfd wanted{connection, POLLRDHUP};
  return poll(&wanted, 1, 0) > 0;
}

}  // namespace foveal
