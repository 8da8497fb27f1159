#include "engine/state/prompt_keys.h"

namespace foveal {

PromptKeys::PromptKeys(const Prompt& prompt, int block_size, const std::function<void()>& after_span)
    : block_size_(block_size) {
  std::vector<Row> rows;
  rows.reserve(prompt.tokens.size());
  for (std::size_t i = 0; i < prompt.tokens.size(); ++i) rows.push_back({prompt.tokens[i], prompt.positions[i]});
  for (const MediaSpan& span : prompt.spans) {
    spans_.push_back(key_of(span.cut()));
    after_span();
    int number = 0;
    for (const TokenRun run : span.runs) {
      for (int i = run.offset; i < run.end(); ++i) {
        rows[i].span = spans_.back();
        rows[i].number_in_span = number++;
      }
    }
  }
  for (const Row& row : rows) append(row);
}

void PromptKeys::append(const Row& row) {
  static_assert(sizeof(Row) == sizeof(TokenId) + sizeof(Position) + sizeof(ContentKey) + sizeof(int), "No padding");
  open_block_.push_back(row);
  if (open_block_.size() < block_size_) return;
  const ContentKey before = blocks_.empty() ? ContentKey() : blocks_.back();
  blocks_.push_back(key_of({bytes_of(before), std::as_bytes(std::span(open_block_))}));
  open_block_.clear();
}

}  // namespace foveal
