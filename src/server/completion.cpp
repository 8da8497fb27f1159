#include "server/completion.h"

#include <map>

#include "base/error.h"
#include "server/request_memory.h"
#include "server/response_stream.h"
#include "server/responses.h"

namespace foveal::server {
namespace {

constexpr std::size_t kMostJsonValues = 2'000'000;
constexpr std::chrono::milliseconds kLookEvery(50);

Allowance::Share take_places(Service& service, int answers) {
  if (std::optional<Allowance::Share> share = service.queue.take(answers)) return *std::move(share);
  throw HttpError(
      429, "queue_full",
      fmt::format("the queue of {} answers is full; try again later, or raise --max-queue", service.options.max_queue));
}

Json read_json_body(Exchange& exchange, RequestMemory& memory) {
  Connection& connection = exchange.connection;
  const std::string text = connection.read_body(exchange.service.options.max_body_bytes(),
                                                [&](std::int64_t bytes) { memory.take_arrived(bytes); });
  memory.take_for_parsing(text, [&] {
    if (connection.has_hung_up()) throw HungUp();
  });
  return parse_json(text, "the request", kMostJsonValues);
}

/// By the numbers of their answers.
std::map<int, Stream> submit_all(const api::Call& call, Engine& engine, ResponseStream& client) {
  std::map<int, Stream> streams;
  for (const Request& request : call.prompts) {
    client.keep_alive();
    for (Stream& stream : engine.submit_many(request, call.choices, [&](double) { client.keep_alive(); })) {
      streams.emplace(streams.size(), std::move(stream));
    }
  }
  return streams;
}

void send_answers(const api::Call& call, api::Reply& reply, Exchange& exchange, ResponseStream& client,
                  RequestMemory& memory) {
  std::map<int, Stream> open = submit_all(call, exchange.service.engine, client);
  if (call.stream) {
    for (const auto& [index, stream] : open) client.send(reply.opening_frames(index));
  }

  // Takes the events that a stream has ready, and says whether it has ended.
  const auto drain = [&](int index, Stream& stream) {
    while (stream.wait_for({})) {
      std::optional<Event> event = stream.next();
      if (!event) return true;
      if (const auto* progress = std::get_if<Progress>(&*event)) client.set_progress(progress->fraction);
      if (const auto* news = std::get_if<Text>(&*event); news) {
        memory.take_for(*news, call.stream);
        if (call.stream) client.send(reply.text_frames(index, *news));
      }
      if (auto* result = std::get_if<Result>(&*event)) {
        exchange.service.metrics.count_answer(*result);
        result->notices = exchange.speller.spell_each(std::move(result->notices));
        reply.record(index, std::move(*result));
        if (call.stream) client.send(reply.closing_frames(index));
      }
    }
    return false;
  };
  while (!open.empty()) {
    client.keep_alive();
    open.begin()->second.wait_for(kLookEvery);
    for (auto next = open.begin(); next != open.end();) {
      next = drain(next->first, next->second) ? open.erase(next) : std::next(next);
    }
  }

  if (!call.stream) return respond_json(exchange.connection, reply.whole());
  client.send(reply.last_frames());
  exchange.connection.end_stream();
}

void complete(const api::CallReader& read, Exchange& exchange) {
  Service& service = exchange.service;
  RequestMemory memory(service.memory);
  Json body = read_json_body(exchange, memory);
  const Allowance::Share place = take_places(service, 1);

  ResponseStream client(exchange.connection, exchange.protocol, exchange.protocol.asks_for_stream(body));
  const auto keep_alive = [&] { client.keep_alive(); };
  std::int64_t media_bytes_left = service.options.max_body_bytes();
  const auto open = [&](const std::string& address, const std::string& source) {
    return service.media.open(address, source, media_bytes_left, keep_alive,
                              [&](std::int64_t bytes) { memory.take_arrived(bytes); });
  };
  const std::unique_ptr<api::Call> call = read(body, service.defaults, open);
  body = nullptr;
  memory.keep_only_fields();
  const std::uint64_t group = ++service.calls;
  for (Request& request : call->prompts) {
    exchange.speller.keep_file_names(request);
    request.group = group;
    request.on_memory = [&](std::int64_t bytes) { memory.take(bytes, keep_alive); };
  }

  const std::string model = service.model_named(call->model).name;
  if (call->answers() > service.options.max_queue) {
    refuse("the request asks for {} answers, and the queue holds {}; ask for fewer, or raise --max-queue",
           call->answers(), service.options.max_queue);
  }
  const Allowance::Share more_places = take_places(service, call->answers() - 1);
  const std::unique_ptr<api::Reply> reply = call->start_reply(model);
  send_answers(*call, *reply, exchange, client, memory);
  exchange.usage = reply->usage();
}

}  // namespace

Handler completion_handler(api::CallReader read) {
  return [read = std::move(read)](Exchange& exchange) { complete(read, exchange); };
}

}  // namespace foveal::server
