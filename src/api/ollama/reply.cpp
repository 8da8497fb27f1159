#include "api/ollama/reply.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

#include "api/json_text.h"
#include "api/openai/logprobs.h"

namespace foveal::api::ollama {

std::int64_t nanoseconds_of(double milliseconds) { return std::llround(milliseconds * 1e6); }

Json Reply::line_of(const Text& news) {
  Json line = {{"model", model_}, {"created_at", timestamp_of(std::time(nullptr))}};
  Json answer = call_.is_chat ? Json{{"role", "assistant"}, {"content", news.text}} : Json{{"response", news.text}};
  if (!news.reasoning.empty()) answer["thinking"] = news.reasoning;
  for (const ToolCall& call : news.tool_calls) {
    const Json function = {{"index", calls_}, {"name", call.name}, {"arguments", Json::parse(call.arguments)}};
    answer["tool_calls"].push_back({{"id", fmt::format("call_{}_{}", id_, calls_++)}, {"function", function}});
  }
  line.update(call_.is_chat ? Json{{"message", std::move(answer)}} : answer);
  if (!news.scores.empty()) line["logprobs"] = openai::logprob_entries(news.scores);
  line["done"] = false;
  return line;
}

Json Reply::last_line(const Text& news) {
  Json line = line_of(news);
  line["done"] = true;
  if (results().empty()) {
    line["done_reason"] = call_.keep_alive_s == 0 ? "unload" : "load";
    return line;
  }
  const Result& result = results().front();
  const Timings& timings = result.timings;
  const auto generated = static_cast<double>(result.token_ids.size());
  // Clients divide the count by the duration, so that covers the first token too, and is never zero.
  const double eval_ms =
      timings.decode_tokens_per_s > 0 ? 1000 * generated / timings.decode_tokens_per_s : timings.first_token_ms;
  line.update({{"done_reason", result.finish_reason == FinishReason::kStop ? "stop" : "length"},
               {"total_duration", nanoseconds_of(call_.since_arrival.milliseconds())},
               {"load_duration", nanoseconds_of(load_ms_)},
               {"prompt_eval_count", result.prompt_token_ids.size()},
               {"prompt_eval_duration", nanoseconds_of(timings.first_token_ms)},
               {"eval_count", result.token_ids.size()},
               {"eval_duration", nanoseconds_of(eval_ms)},
               {"notices", notices()}});
  return line;
}

Json Reply::whole() {
  if (results().empty()) return last_line({});
  const Result& result = results().front();
  return last_line({result.text, result.reasoning, result.tool_calls, result.scores});
}

std::string Reply::text_frames(int /*index*/, const Text& news) {
  return call_.stream ? json_text(line_of(news)) + "\n" : "";
}

std::string Reply::last_frames() { return json_text(last_line({})) + "\n"; }

}  // namespace foveal::api::ollama
