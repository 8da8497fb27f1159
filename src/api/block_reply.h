#pragma once

#include <span>

#include "api/reply.h"

namespace foveal::api {

/// For the APIs that give one answer as a list of blocks. A stream opens, fills and closes one block at a time.
class BlockReply : public Reply {
 public:
  explicit BlockReply(const Call& call) : Reply(call), is_streamed_(call.stream) {}

  std::string text_frames(int index, const Text& news) final;

 protected:
  struct Block {
    enum Kind { kReasoning, kText, kCall };

    Kind kind;
    std::string name;  ///< Of a call.
    std::string text;  ///< Or a call's arguments.
    std::vector<TokenScore> scores;
    bool is_cut_off = false;
  };

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Closes the last block, once the answer is recorded. An answer that has nothing gets an empty text.
  std::string end_blocks();

  // Each is about the last of the blocks.
  virtual std::string start_frames() = 0;
  virtual std::string delta_frames(const std::string& more, std::span<const TokenScore> scores) = 0;
  virtual std::string stop_frames() = 0;

 private:
  void open_block(Block::Kind kind, const std::string& name);
  void extend(Block::Kind kind, const std::string& more);
  void close_block();

  bool is_streamed_;
  std::vector<Block> blocks_;
  bool is_open_ = false;
  std::vector<TokenScore> unplaced_scores_;  ///< Their tokens' text is still held back.
  std::string frames_;
};

}  // namespace foveal::api
