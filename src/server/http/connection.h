#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "foveal/error.h"
#include "server/http/socket.h"

namespace foveal::server {

/// A request is turned down with this status.
class HttpError : public Error {
 public:
  HttpError(int http_status, const char* error_code, const std::string& message)
      : Error(message), status(http_status), code(error_code) {}

  int status;
  const char* code;
};

/// HTTP/1.1 on one socket, a request at a time. Any call may throw `HungUp`.
class Connection {
 public:
  Connection(Socket socket, Clock::duration idle_limit);
  ~Connection();

  /// False if no further request will come, or if `interruption` can be read before one does.
  bool await_request(int interruption);
  void read_head();
  std::string_view method() const;
  /// Without the query.
  std::string_view path() const;
  std::optional<std::string_view> header(std::string_view name) const;
  /// Empty if the body comes in chunks.
  std::optional<std::uint64_t> content_length() const;
  /// Tells `on_bytes` of each piece as it arrives.
  std::string read_body(std::uint64_t most_bytes, const std::function<void(std::int64_t)>& on_bytes);

  /// For this request's response.
  void add_header(std::string_view name, std::string_view value);
  void close_after_response();

  void respond(int status, std::string_view type, std::string_view body);
  void start_stream(std::string_view type);
  void send_piece(std::string_view bytes);
  void end_stream();
  bool is_streaming() const;

  bool has_hung_up() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal::server
