#include "server/transcription.h"

#include <fmt/format.h>

#include "api/openai/transcriptions.h"
#include "server/completion.h"
#include "server/response_stream.h"
#include "server/responses.h"
#include "text/transcript_writer.h"

namespace foveal::server {
namespace {

/// The pieces of one call take their turns in one place of the queue.
constexpr int kPiecesAtOnce = 8;
/// For the samples, a second try's copy of them, and the mel frames.
constexpr double kBytesPerSecondOfSound = 200'000;

api::openai::TranscriptionCall read_transcription_call(Exchange& exchange, RequestMemory& memory) {
  Connection& connection = exchange.connection;
  // The call has a copy of the file. Once the body is gone, ffmpeg has one too.
  const std::string body = connection.read_body(exchange.service.options.max_body_bytes(),
                                                [&](std::int64_t bytes) { memory.take_arrived(bytes); });
  memory.take_for_fields(std::ssize(body), [&] {
    if (connection.has_hung_up()) throw HungUp();
  });
  return {api::read_form(connection.header("Content-Type").value_or(""), body), exchange.service.defaults};
}

std::string spell_for_form(const NamedSetting& setting) {
  const bool is_field = setting.name == "piece_seconds" || setting.name == "prompt";
  return is_field ? fmt::format("`{}`", setting.name) : "the server's " + as_flag(setting);
}

void count_usage(const Segment& segment, Exchange& exchange) {
  for (const Result& result : segment.results) {
    exchange.service.metrics.count_answer(result);
    exchange.usage.prompt_tokens += std::ssize(result.prompt_token_ids);
    exchange.usage.cached_tokens += result.cached_tokens;
    exchange.usage.completion_tokens += std::ssize(result.token_ids);
  }
}

}  // namespace

void respond_with_transcription(Exchange& exchange) {
  Service& service = exchange.service;
  RequestMemory memory(service.memory);
  api::openai::TranscriptionCall call = read_transcription_call(exchange, memory);
  const Allowance::Share place = take_places(service, 1);
  exchange.speller = Speller(spell_for_form);
  exchange.speller.keep(call.file.name);
  call.options.parallel = kPiecesAtOnce;
  call.options.request.group = ++service.calls;

  ResponseStream client(exchange.connection, exchange.protocol, call.stream);
  const Catalog::Found found = service.models.catalog.find(call.model, Task::kGenerate);
  const ModelPool::Lease lease = service.models.pool.lease(found.model, {}, [&] {
    memory.step_aside();
    client.keep_alive();
  });
  memory.take(static_cast<std::int64_t>(kPiecesAtOnce * call.options.piece_seconds * kBytesPerSecondOfSound),
              [&] { client.keep_alive(); });

  const auto on_progress = [&](double share) {
    client.set_progress(share);
    client.keep_alive();
  };
  TranscriptWriter writer;
  const auto on_segment = [&](const Segment& segment) {
    if (call.stream) client.send(api::openai::transcript_delta_frame(writer.add(segment)));
  };
  Transcription whole = transcribe(lease.engine(), call.file, call.options, on_progress, on_segment);
  whole.notices = exchange.speller.spell_each(std::move(whole.notices));
  whole.notices.insert(whole.notices.begin(), call.notices.begin(), call.notices.end());
  if (call.stream) {
    client.send(api::openai::transcript_done_frames(whole));
    exchange.connection.end_stream();
  } else if (call.format) {
    const bool is_vtt = call.format == TranscriptFormat::kVtt;
    exchange.connection.respond(200, is_vtt ? "text/vtt; charset=utf-8" : "text/plain; charset=utf-8",
                                format_transcript(whole.segments, *call.format));
  } else {
    respond_json(exchange.connection, call.json_of(whole));
  }
  for (const Segment& segment : whole.segments) count_usage(segment, exchange);
}

}  // namespace foveal::server
