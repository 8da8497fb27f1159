#pragma once

#include "engine/state/content_key.h"
#include "prompt/prompt.h"

namespace foveal {

/// The keys of a sequence's spans and blocks. They go by what the model sees, so any difference in a file or an option
/// gives others.
class PromptKeys {
 public:
  /// Cuts each span once for its key, and so belongs on the thread that built the prompt.
  PromptKeys(const Prompt& prompt, int block_size, const std::function<void()>& after_span);

  void append(TokenId token, Position position) { append({token, position}); }

  const std::vector<ContentKey>& spans() const { return spans_; }
  /// Of the full blocks. Each stands for all the tokens up to its end.
  const std::vector<ContentKey>& blocks() const { return blocks_; }

 private:
  struct Row {
    TokenId token;
    Position position;
    ContentKey span{};
    int number_in_span = 0;
  };

  void append(const Row& row);

  std::size_t block_size_;
  std::vector<ContentKey> spans_;
  std::vector<ContentKey> blocks_;
  std::vector<Row> open_block_;
};

}  // namespace foveal
