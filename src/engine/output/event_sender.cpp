#include "engine/output/event_sender.h"

#include <algorithm>
#include <iterator>

namespace foveal {

void EventSender::send_notice(std::string text) {
  result_.notices.push_back(text);
  channel_->send(Notice{std::move(text)});
}

void EventSender::send_text(Text piece) {
  const bool has_calls = !piece.tool_calls.empty() || !piece.call_pieces.empty();
  if (piece.text.empty() && piece.reasoning.empty() && !has_calls && piece.scores.empty() && piece.speech.empty())
    return;
  result_.text += piece.text;
  result_.reasoning += piece.reasoning;
  std::ranges::copy(piece.tool_calls, std::back_inserter(result_.tool_calls));
  std::ranges::copy(piece.scores, std::back_inserter(result_.scores));
  result_.speech.insert(result_.speech.end(), piece.speech.begin(), piece.speech.end());
  channel_->send(std::move(piece));
}

void EventSender::send_result(FinishReason reason) {
  result_.finish_reason = reason;
  is_closed_ = true;
  channel_->send(std::move(result_));
}

void EventSender::send_failure(std::exception_ptr failure) {
  is_closed_ = true;
  channel_->close_with(std::move(failure));
}

}  // namespace foveal
