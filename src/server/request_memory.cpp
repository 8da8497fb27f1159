#include "server/request_memory.h"

#include "api/json_memory.h"
#include "base/error.h"
#include "base/units.h"
#include "server/responses.h"

namespace foveal::server {
namespace {

// These are measured, and rounded up.
constexpr std::int64_t kBytesPerScore = 150;
constexpr std::int64_t kBytesPerScoreInJson = 900;
constexpr std::int64_t kBytesPerEmbeddingValue = 50;
constexpr std::int64_t kBytesPerSample = 8;
constexpr std::int64_t kBytesPerSampleInJson = 16;

}  // namespace

void RequestMemory::take_arrived(std::int64_t bytes) {
  if (!arriving_.try_to_grow(bytes)) throw out_of_memory();
}

void RequestMemory::take(std::int64_t bytes, const std::function<void()>& on_waiting) {
  wanted_ += bytes;
  bytes > 0 ? working_.wait_to_grow(bytes, on_waiting) : working_.shrink_to(wanted_);
}

void RequestMemory::take_for_parsing(std::string_view body, const std::function<void()>& on_waiting) {
  const api::JsonMemory needed = api::memory_of_json(body);
  field_bytes_ = needed.fields;
  take(needed.while_parsed, on_waiting);
  arriving_.shrink_to(0);
}

void RequestMemory::take_for_fields(std::int64_t bytes, const std::function<void()>& on_waiting) {
  field_bytes_ += bytes;
  take(bytes, on_waiting);
}

void RequestMemory::keep_only_fields() { working_.shrink_to(wanted_ = field_bytes_); }

void RequestMemory::step_aside() {
  if (wanted_ == 0) return;
  take_arrived(wanted_);
  working_.shrink_to(wanted_ = 0);
}

void RequestMemory::take_for(const Text& news, bool is_streamed) {
  std::int64_t bytes = 4 * (std::ssize(news.text) + std::ssize(news.reasoning));
  for (const CallPiece& piece : news.call_pieces) bytes += 4 * std::ssize(piece.arguments);
  for (const TokenScore& score : news.scores) {
    bytes += (1 + std::ssize(score.likeliest)) * (is_streamed ? kBytesPerScore : kBytesPerScoreInJson);
  }
  bytes += std::ssize(news.speech) * (is_streamed ? kBytesPerSample : kBytesPerSampleInJson);
  take_for_answers(bytes, "ask for fewer answers, tokens or top_logprobs, or stream them");
}

void RequestMemory::take_for_embeddings(std::int64_t values) {
  take_for_answers(kBytesPerEmbeddingValue * values, "send fewer passages at a time");
}

void RequestMemory::take_for_answers(std::int64_t bytes, std::string_view remedy) {
  if (const std::int64_t most = all_.arriving.largest_share(); arriving_.bytes() + bytes > most) {
    refuse("the answers have grown past the server's limit of {}; {}", format_bytes(most), remedy);
  }
  if (!arriving_.try_to_grow(bytes, /*is_urgent=*/true)) throw out_of_memory();
}

}  // namespace foveal::server
