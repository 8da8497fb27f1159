#include "api/block_reply.h"

#include <utility>

namespace foveal::api {

std::string BlockReply::text_frames(int /*index*/, const Text& news) {
  unplaced_scores_.insert(unplaced_scores_.end(), news.scores.begin(), news.scores.end());
  // The call that is open comes before any text in the same news, and a new one after it.
  auto piece = news.call_pieces.begin();
  if (piece != news.call_pieces.end() && piece->name.empty()) extend(Block::kCall, piece++->arguments);
  const bool has_cut_off_call = !news.tool_calls.empty() && news.tool_calls.back().is_cut_off;
  if (has_cut_off_call && piece == news.call_pieces.end()) blocks_.back().is_cut_off = true;
  extend(Block::kReasoning, news.reasoning);
  extend(Block::kText, news.text);
  for (; piece != news.call_pieces.end(); ++piece) {
    open_block(Block::kCall, piece->name);
    extend(Block::kCall, piece->arguments);
    blocks_.back().is_cut_off = has_cut_off_call && std::next(piece) == news.call_pieces.end();
  }
  return std::exchange(frames_, {});
}

std::string BlockReply::end_blocks() {
  if (blocks_.empty()) open_block(Block::kText, {});
  if (blocks_.back().kind != Block::kCall)
    blocks_.back().is_cut_off = results().front().finish_reason != FinishReason::kStop;
  close_block();
  return std::exchange(frames_, {});
}

void BlockReply::open_block(Block::Kind kind, const std::string& name) {
  close_block();
  blocks_.push_back({kind, name});
  is_open_ = true;
  if (is_streamed_) frames_ += start_frames();
}

void BlockReply::extend(Block::Kind kind, const std::string& more) {
  if (more.empty()) return;
  if (!is_open_ || blocks_.back().kind != kind) open_block(kind, {});
  Block& block = blocks_.back();
  const std::vector<TokenScore> scores = std::exchange(unplaced_scores_, {});
  block.text += more;
  block.scores.insert(block.scores.end(), scores.begin(), scores.end());
  if (is_streamed_) frames_ += delta_frames(more, scores);
}

void BlockReply::close_block() {
  if (std::exchange(is_open_, false) && is_streamed_) frames_ += stop_frames();
}

}  // namespace foveal::api
