#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "engine/channel.h"

namespace foveal {

/// Sends one request's events to its reader. It also adds each to the `Result`, so that the pieces always add up to it.
class EventSender {
 public:
  explicit EventSender(Result result) : result_(std::move(result)) {
    channel_->prompt_tokens = static_cast<int>(result_.prompt_token_ids.size());
  }

  const std::shared_ptr<Channel>& channel() const { return channel_; }
  bool is_closed() const { return is_closed_; }

  /// For the fields that no other event carries.
  Result& result() { return result_; }
  const Result& result() const { return result_; }

  void send_progress(double fraction) { channel_->send(Progress{fraction}); }
  void send_notice(std::string text);
  /// Sends nothing if the piece is empty.
  void send_text(Text piece);

  // Either of these is the last call.
  void send_result(FinishReason reason);
  void send_failure(std::exception_ptr failure);

 private:
  std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
  Result result_;
  bool is_closed_ = false;
};

}  // namespace foveal
