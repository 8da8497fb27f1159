// The only file that includes Boost.Beast, which is slow to compile.

#include "server/http/connection.h"

#include <fmt/format.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/ascii.h"

namespace foveal::server {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kMostHeadBytes = 60'000;
constexpr std::size_t kReadBytes = 1 << 16;
/// A body that trickles in earns a second for each so many bytes.
constexpr std::size_t kSlowestBytesPerSecond = 10'000;
constexpr std::chrono::seconds kLingering(5);

std::string_view standard(boost::beast::string_view text) { return {text.data(), text.size()}; }

/// Beast's own body reserves all that the head announces.
struct GrowingBody : http::string_body {
  struct reader : http::string_body::reader {  // NOLINT(readability-identifier-naming): Beast names it.
    using http::string_body::reader::reader;
    static void init(const boost::optional<std::uint64_t>& /*length*/, boost::beast::error_code& error) { error = {}; }
  };
};

}  // namespace

struct Connection::State {
  /// Feeds the parser until `done`.
  template <class Done>
  void read_until(const Done& done, std::uint64_t most_bytes) {
    const auto too_large = [&] {
      return HttpError(
          413, "request_too_large",
          fmt::format("the body is past the limit of {} MiB; send less, or raise --max-body-mib", most_bytes >> 20));
    };
    if (parser->is_header_done() && parser->content_length().value_or(0) > most_bytes) throw too_large();
    for (Clock::time_point deadline = Clock::now() + idle_limit; !done();) {
      boost::beast::error_code error = http::error::need_more;
      if (input.size() > 0) input.consume(parser->put(input.data(), error));
      if (error == http::error::header_limit || input.size() > kMostHeadBytes + kReadBytes) {
        throw HttpError(431, "request_too_large",
                        fmt::format("the headers are past the limit of {} bytes", kMostHeadBytes));
      }
      if (parser->get().body().size() > most_bytes) throw too_large();
      if (!error) continue;
      if (error != http::error::need_more)
        throw HttpError(400, "invalid_http", "this is not valid HTTP: " + error.message());
      if (!socket.await_input(std::min(deadline, Clock::now() + idle_limit))) {
        throw HttpError(408, "request_timeout", "the request came too slowly; send it again, or raise --idle-timeout");
      }
      const std::size_t count = socket.read({static_cast<char*>(input.prepare(kReadBytes).data()), kReadBytes});
      input.commit(count);
      deadline += std::chrono::microseconds(count * 1'000'000 / kSlowestBytesPerSecond);
    }
  }

  bool is_chunked() const { return parser->get().version() > 10; }
  bool wants_body() const { return parser->get().method() != http::verb::head; }

  std::string head(int status, std::string_view type) {
    closes = closes || !parser->is_done() || !parser->keep_alive() || !is_chunked();
    return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}", status,
                       standard(http::obsolete_reason(static_cast<http::status>(status))), type,
                       closes ? "Connection: close\r\n" : "", headers);
  }

  Socket socket;
  Clock::duration idle_limit;
  boost::beast::flat_buffer input;
  std::unique_ptr<http::request_parser<GrowingBody>> parser;
  std::string headers;
  bool closes = false;
  bool streaming = false;
};

Connection::Connection(Socket socket, Clock::duration idle_limit) : state_(new State{std::move(socket), idle_limit}) {}

Connection::~Connection() {
  const bool is_unread = state_->parser && !state_->parser->is_done();
  state_->parser.reset();
  if (is_unread) state_->socket.linger(Clock::now() + kLingering);
}

bool Connection::await_request(int interruption) {
  State& s = *state_;
  if (s.closes) return false;
  s.parser.reset();
  s.headers.clear();
  s.streaming = false;
  if (s.input.size() == 0 && !s.socket.await_input(Clock::now() + s.idle_limit, interruption)) return false;
  s.parser = std::make_unique<http::request_parser<GrowingBody>>();
  s.parser->header_limit(kMostHeadBytes);
  s.parser->body_limit(UINT64_MAX);
  return true;
}

void Connection::read_head() {
  state_->read_until([&] { return state_->parser->is_header_done(); }, 0);
}

std::string_view Connection::method() const { return standard(state_->parser->get().method_string()); }

std::string_view Connection::path() const {
  const std::string_view target = standard(state_->parser->get().target());
  return target.substr(0, target.find('?'));
}

std::optional<std::string_view> Connection::header(std::string_view name) const {
  const auto& fields = state_->parser->get();
  const auto found = fields.find(boost::beast::string_view(name.data(), name.size()));
  if (found == fields.end()) return {};
  return standard(found->value());
}

std::optional<std::uint64_t> Connection::content_length() const {
  if (state_->parser->chunked()) return {};
  return state_->parser->content_length().value_or(0);
}

std::string Connection::read_body(std::uint64_t most_bytes, const std::function<void(std::int64_t)>& on_bytes) {
  State& s = *state_;
  if (lowercase(header("Expect").value_or("")) == "100-continue" && content_length() <= most_bytes) {
    s.socket.write("HTTP/1.1 100 Continue\r\n\r\n", s.idle_limit);
  }
  std::string& body = s.parser->get().body();
  std::int64_t told = 0;
  const auto is_whole = [&] {
    on_bytes(std::ssize(body) - std::exchange(told, std::ssize(body)));
    return s.parser->is_done();
  };
  s.read_until(is_whole, most_bytes);
  return std::move(body);
}

void Connection::add_header(std::string_view name, std::string_view value) {
  state_->headers += fmt::format("{}: {}\r\n", name, value);
}

void Connection::close_after_response() { state_->closes = true; }

void Connection::respond(int status, std::string_view type, std::string_view body) {
  State& s = *state_;
  s.socket.write(
      fmt::format("{}Content-Length: {}\r\n\r\n{}", s.head(status, type), body.size(), s.wants_body() ? body : ""),
      s.idle_limit);
}

void Connection::start_stream(std::string_view type) {
  State& s = *state_;
  s.streaming = true;
  s.socket.write(s.head(200, type) + (s.is_chunked() ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"), s.idle_limit);
}

void Connection::send_piece(std::string_view bytes) {
  State& s = *state_;
  s.socket.write(s.is_chunked() ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : bytes, s.idle_limit);
}

void Connection::end_stream() { send_piece(""); }

bool Connection::is_streaming() const { return state_->streaming; }

bool Connection::has_hung_up() const { return state_->socket.has_hung_up(); }

}  // namespace foveal::server
