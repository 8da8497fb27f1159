#pragma once

#include "api/ollama/call.h"
#include "api/reply.h"

namespace foveal::api::ollama {

/// An answer, or the lines of one. A tool call's arguments are an object here, so a call comes whole.
class Reply final : public api::Reply {
 public:
  Reply(const Call& call, std::string model)
      : api::Reply(call), call_(call), model_(std::move(model)), load_ms_(call.since_arrival.milliseconds()) {}

  Json whole() override;
  std::string text_frames(int index, const Text& news) override;
  std::string last_frames() override;

 private:
  Json line_of(const Text& news);
  Json last_line(const Text& news);

  const Call& call_;
  std::string model_;
  double load_ms_;
  std::string id_ = new_id();
  int calls_ = 0;
};

/// In Ollama's unit.
std::int64_t nanoseconds_of(double milliseconds);

}  // namespace foveal::api::ollama
