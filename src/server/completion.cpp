#include "server/completion.h"

#include <map>

#include "base/error.h"
#include "base/messages.h"
#include "server/request_body.h"
#include "server/response_stream.h"
#include "server/responses.h"

namespace foveal::server {
namespace {

using Work = api::Call::Work;

constexpr std::chrono::milliseconds kLookEvery(50);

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

void record(int index, Result result, api::Reply& reply, Exchange& exchange) {
  exchange.service.metrics.count_answer(result);
  result.notices = exchange.speller.spell_each(std::move(result.notices));
  reply.record(index, std::move(result));
}

void generate(const api::Call& call, Engine& engine, api::Reply& reply, Exchange& exchange, ResponseStream& client,
              RequestMemory& memory) {
  std::map<int, Stream> open = submit_all(call, engine, client);
  if (call.stream) {
    for (const auto& [index, stream] : open) client.send(reply.opening_frames(index, stream.prompt_tokens()));
  }

  // Takes the events that a stream has ready, and says whether it has ended.
  const auto drain = [&](int index, Stream& stream) {
    while (stream.wait_for({})) {
      std::optional<Event> event = stream.next();
      if (!event) return true;
      if (const auto* progress = std::get_if<Progress>(&*event)) client.set_progress(progress->fraction);
      if (const auto* news = std::get_if<Text>(&*event); news) {
        memory.take_for(*news, call.stream);
        const std::string frames = reply.text_frames(index, *news);
        if (call.stream) client.send(frames);
      }
      if (auto* result = std::get_if<Result>(&*event)) {
        record(index, std::move(*result), reply, exchange);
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
}

Result convert_tokens(const api::Call& call, const Engine& engine) {
  const Request& request = call.prompts.front();
  if (call.work == Work::kDetokenize) return {.text = engine.detokenize(request.prompt_token_ids)};
  return {.prompt_token_ids = request.raw
                                  ? engine.tokenize(joined_text(request.messages.front()), call.adds_special_tokens)
                                  : engine.tokenize(request)};
}

/// Records the call's results in the reply, and streams them if it asks for that.
void do_work(const api::Call& call, Engine& engine, api::Reply& reply, Exchange& exchange, ResponseStream& client,
             RequestMemory& memory) {
  if (call.work == Work::kGenerate) return generate(call, engine, reply, exchange, client, memory);
  if (call.work == Work::kTokenize || call.work == Work::kDetokenize)
    return reply.record(0, convert_tokens(call, engine));
  for (int index = 0; Result & result : engine.generate_all(call.prompts, [&] { client.keep_alive(); })) {
    record(index++, std::move(result), reply, exchange);
  }
}

/// Which model a call means if it names none.
Task task_of(Work work) {
  if (work == Work::kEmbed) return Task::kEmbed;
  return work == Work::kRerank ? Task::kRerank : Task::kGenerate;
}

/// The passages of one call take their turns in one place.
Allowance::Share take_more_places(Service& service, const api::Call& call) {
  const int answers = call.work == Work::kGenerate ? call.answers() : 1;
  if (answers > service.options.max_queue) {
    refuse("the request asks for {} answers, and the queue holds {}; ask for fewer, or raise --max-queue", answers,
           service.options.max_queue);
  }
  return take_places(service, answers - 1);
}

std::shared_ptr<api::Reply> answer(const std::shared_ptr<const api::Call>& call, Exchange& exchange,
                                   ResponseStream& client, RequestMemory& memory) {
  Service& service = exchange.service;
  const Catalog::Found found = service.models.catalog.find(call->model, task_of(call->work));
  const Allowance::Share more_places = take_more_places(service, *call);
  if (call->prompts.empty() && call->keep_alive_s == 0) {
    service.models.pool.unload(found.model);
    return call->start_reply(service.describe(found));
  }
  if (call->work == Work::kEmbed)
    memory.take_for_embeddings(std::ssize(call->prompts) * found.model->served.info.width);
  const ModelPool::Lease lease = service.models.pool.lease(found.model, call->keep_alive_s, [&] {
    memory.step_aside();
    client.keep_alive();
  });
  std::shared_ptr<api::Reply> reply = call->start_reply(service.describe(found));
  exchange.failure_frames = [call, reply](const api::Failure& failure) { return reply->failure_frames(failure); };
  do_work(*call, lease.engine(), *reply, exchange, client, memory);
  return reply;
}

void complete(const api::CallReader& read, bool may_stream, Exchange& exchange) {
  Service& service = exchange.service;
  RequestMemory memory(service.memory);
  Json body = read_json_body(exchange, memory);
  const Allowance::Share place = take_places(service, 1);

  ResponseStream client(exchange.connection, exchange.protocol, may_stream && exchange.protocol.asks_for_stream(body));
  const auto keep_alive = [&] { client.keep_alive(); };
  std::int64_t media_bytes_left = service.options.max_body_bytes();
  const auto open = [&](const std::string& address, const std::string& source) {
    return service.media.open(address, source, media_bytes_left, keep_alive,
                              [&](std::int64_t bytes) { memory.take_arrived(bytes); });
  };
  Request defaults = service.defaults;
  defaults.on_memory = [&](std::int64_t bytes) { memory.take_for_fields(bytes, keep_alive); };
  const std::shared_ptr<api::Call> call = read(body, defaults, open);
  body = nullptr;
  memory.keep_only_fields();
  const std::uint64_t group = ++service.calls;
  for (Request& request : call->prompts) {
    exchange.speller.keep_file_names(request);
    request.group = group;
    request.on_memory = [&](std::int64_t bytes) { memory.take(bytes, keep_alive); };
  }

  exchange.remark = call->remark;
  const std::shared_ptr<api::Reply> reply = answer(call, exchange, client, memory);
  if (call->stream) {
    client.send(reply->last_frames());
    exchange.connection.end_stream();
  } else {
    respond_json(exchange.connection, reply->whole());
  }
  exchange.usage = reply->usage();
}

}  // namespace

Allowance::Share take_places(Service& service, int answers) {
  if (std::optional<Allowance::Share> share = service.queue.take(answers)) return *std::move(share);
  throw HttpError(
      429, "queue_full",
      fmt::format("the queue of {} answers is full; try again later, or raise --max-queue", service.options.max_queue));
}

Handler completion_handler(api::CallReader read) { return std::bind_front(complete, std::move(read), true); }

Handler plain_handler(api::CallReader read) { return std::bind_front(complete, std::move(read), false); }

}  // namespace foveal::server
