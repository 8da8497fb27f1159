#pragma once

#include <sys/types.h>

#include <string_view>

// The calls on sockets that each system spells its own way. Like POSIX's, they fail by giving -1 and setting errno.

namespace foveal {

// These give a socket that never blocks, and that child processes do not inherit.
int open_stream_socket(int address_family);
int accept_connection(int listener);

/// Writing to a connection that the peer has closed fails, and raises no SIGPIPE.
ssize_t send_without_signal(int connection, std::string_view bytes);

/// Whether the peer has ended its output, even if some of that is still unread.
bool has_peer_closed(int connection);

}  // namespace foveal
