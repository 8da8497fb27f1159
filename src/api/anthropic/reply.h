#pragma once

#include "api/block_reply.h"

namespace foveal::api::anthropic {

/// A message, or the events of one.
class Reply final : public BlockReply {
 public:
  Reply(const Call& call, const ServedModel& model)
      : BlockReply(call), model_(model.name), context_(model.context), id_(new_id()) {}

  Json whole() override;
  std::string opening_frames(int index, int prompt_tokens) override;
  std::string closing_frames(int index) override;

 private:
  std::string start_frames() override;
  std::string delta_frames(const std::string& more, std::span<const TokenScore> scores) override;
  std::string stop_frames() override;

  Json block_of(std::size_t index) const;
  Json message(Json usage) const;
  Json ending() const;
  Json final_usage() const;
  std::string delta_event(Json delta) const;

  std::string model_;
  int context_;
  std::string id_;
};

}  // namespace foveal::api::anthropic
