#pragma once

#include "api/block_reply.h"
#include "api/responses/call.h"

namespace foveal::api::responses {

/// A response, or the events of one. Each block is one of its output items.
class Reply final : public BlockReply {
 public:
  Reply(const Call& call, std::string model);

  Json whole() override;
  std::string opening_frames(int index, int prompt_tokens) override;
  std::string closing_frames(int index) override;
  std::string failure_frames(const Failure& failure) override;

 private:
  std::string start_frames() override;
  std::string delta_frames(const std::string& more, std::span<const TokenScore> scores) override;
  std::string stop_frames() override;

  ToolIdentity tool_of(const Block& block) const;
  std::string id_of_item(std::size_t index) const;
  static Json part_of(const Block& block);
  Json item_of(std::size_t index, bool is_done) const;
  /// It has no output yet.
  Json response(std::string_view status) const;
  std::string event(const std::string& type, const Json& fields);
  /// About the last item.
  std::string item_event(const std::string& type, const Json& fields);

  const Call& call_;
  std::string model_;
  std::string id_;
  std::int64_t created_;
  int events_ = 0;
};

}  // namespace foveal::api::responses
