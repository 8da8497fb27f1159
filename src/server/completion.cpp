#include "server/completion.h"

#include <fmt/core.h>

#include <map>

#include "server/json_response.h"

namespace foveal::server {
namespace {

constexpr double kLongestSilenceMs = 1000;
constexpr std::chrono::milliseconds kLookEvery(50);

/// By the numbers of their choices.
std::map<int, Stream> submit_all(const openai::Call& call, Engine& engine, Attendant& attendant) {
  std::map<int, Stream> streams;
  for (const Request& request : call.prompts) {
    for (Stream& stream : engine.submit_many(request, call.choices, [&](double) { attendant.look_after(); })) {
      streams.emplace(streams.size(), std::move(stream));
    }
  }
  return streams;
}

}  // namespace

void Attendant::look_after() {
  if (connection_.has_hung_up()) throw HungUp();
  if (!streams_ || silence_.milliseconds() < kLongestSilenceMs) return;
  start_stream();
  connection_.send_piece(fmt::format(": progress {:.2f}\n\n", progress));
  silence_ = {};
}

void Attendant::start_stream() {
  if (connection_.is_streaming()) return;
  connection_.add_header("X-Accel-Buffering", "no");  // Or nginx would hold the events back.
  connection_.start_stream("text/event-stream");
}

void Attendant::send(const Json& chunk) {
  send_event(connection_, chunk);
  silence_ = {};
}

openai::Usage complete(const openai::Call& call, const std::string& model, Engine& engine, Metrics& metrics,
                       Connection& connection, Attendant& attendant) {
  std::map<int, Stream> open = submit_all(call, engine, attendant);
  openai::Reply reply(call, model);
  if (call.stream) {
    attendant.start_stream();
    for (const auto& [index, stream] : open) attendant.send(reply.opening_chunk(index));
  }

  // Takes the events that a stream has ready, and says whether it has ended.
  const auto drain = [&](int index, Stream& stream) {
    while (stream.wait_for({})) {
      std::optional<Event> event = stream.next();
      if (!event) return true;
      if (const auto* progress = std::get_if<Progress>(&*event)) attendant.progress = progress->fraction;
      if (const auto* news = std::get_if<Text>(&*event); news && call.stream) attendant.send(reply.chunk(index, *news));
      if (auto* result = std::get_if<Result>(&*event)) {
        metrics.count_answer(*result);
        reply.record(index, std::move(*result));
        if (call.stream) attendant.send(reply.closing_chunk(index));
      }
    }
    return false;
  };
  while (!open.empty()) {
    attendant.look_after();
    open.begin()->second.wait_for(kLookEvery);
    for (auto next = open.begin(); next != open.end();) {
      next = drain(next->first, next->second) ? open.erase(next) : std::next(next);
    }
  }

  if (call.stream) {
    attendant.send(reply.usage_chunk());
    connection.send_piece("data: [DONE]\n\n");
    connection.end_stream();
  } else {
    respond_json(connection, reply.whole());
  }
  return reply.usage();
}

}  // namespace foveal::server
