#pragma once

#include "api/openai/call.h"
#include "api/reply.h"

namespace foveal::api::openai {

/// A completion, or the chunks of one. Each answer is one of its choices.
class Reply : public api::Reply {
 public:
  /// With a new id, and the present time.
  Reply(const Call& call, std::string model);
  Reply(const Call& call, std::string model, std::string id, std::int64_t created);

  Json whole() override;

  std::string opening_frames(int index, int prompt_tokens) override;
  std::string text_frames(int index, const Text& news) override;
  std::string closing_frames(int index) override;
  std::string last_frames() override;

 private:
  /// How much of a choice the stream has had.
  struct Sent {
    int calls = 0;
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
  std::vector<Sent> sent_;
};

}  // namespace foveal::api::openai
