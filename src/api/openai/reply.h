#pragma once

#include "api/openai/call.h"
#include "foveal/result.h"

namespace foveal::openai {

struct Usage {
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
  std::int64_t completion_tokens = 0;
};

/// Writes the answers to one call, whole or as the chunks of a stream. They are numbered as OpenAI's choices are.
class Reply {
 public:
  /// With a new id, and the present time.
  Reply(const Call& call, std::string model);
  Reply(const Call& call, std::string model, std::string id, std::int64_t created);

  /// Once an answer has ended.
  void record(int index, Result result);
  Usage usage() const;

  Json whole() const;

  /// Null where the route has no such chunk.
  Json opening_chunk(int index) const;
  Json chunk(int index, const Text& news);
  Json closing_chunk(int index) const;
  Json usage_chunk() const;

 private:
  struct Choice {
    Result result;
    int calls_sent = 0;
    int characters = 0;
  };

  Json envelope(Json choices) const;
  Json choice(int index, const Text& news, int first_call, int& characters) const;
  Json calls_json(int index, const std::vector<ToolCall>& calls, int first) const;
  void add_ending(int index, Json& choice) const;
  void add_extensions(const Result& result, Json& reply) const;
  Json usage_json() const;

  const Call& call_;
  std::string model_;
  std::string id_;
  std::int64_t created_;
  std::vector<Choice> choices_;
};

}  // namespace foveal::openai
