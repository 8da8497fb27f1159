#include "engine/state/block_manager.h"

#include "base/error.h"

namespace foveal {

int BlockManager::take() {
  invariant(free() > 0);
  if (empty_.empty() && std::ssize(blocks_) < capacity_) {
    empty_.push(static_cast<int>(blocks_.size()));
    blocks_.emplace_back();
  }
  if (empty_.empty()) evict_oldest();
  const int block = empty_.top();
  empty_.pop();
  blocks_[block].holders = 1;
  return block;
}

void BlockManager::give_back(int block) {
  if (--blocks_[block].holders > 0) return;
  if (!blocks_[block].key) return empty_.push(block);
  blocks_[block].place_in_idle = idle_.insert(idle_.end(), block);
  if (idle() > most_idle_) evict_oldest();
}

void BlockManager::publish(int block, const ContentKey& key) {
  if (published_.try_emplace(key, block).second) blocks_[block].key = key;
}

std::optional<int> BlockManager::share(const ContentKey& key) {
  const auto found = published_.find(key);
  if (found == published_.end()) return {};
  if (Block& block = blocks_[found->second]; block.holders++ == 0) idle_.erase(block.place_in_idle);
  return found->second;
}

void BlockManager::evict_oldest() {
  const int oldest = idle_.front();
  idle_.pop_front();
  published_.erase(blocks_[oldest].key.value_or(ContentKey()));
  blocks_[oldest].key.reset();
  empty_.push(oldest);
}

}  // namespace foveal
