#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <queue>
#include <vector>

#include "engine/state/content_key.h"

namespace foveal {

/// Hands out the KV cache's blocks, or the slots of recurrent states, and is the prefix cache: a full block has a key
/// for all the tokens up to its end, under which others can share it. Once nobody holds it, it stays until it is the
/// oldest and its room is needed.
class BlockManager {
 public:
  BlockManager(int blocks, int most_idle) : capacity_(blocks), most_idle_(most_idle) {}

  /// With those that only the prefix cache keeps.
  int free() const { return capacity_ - static_cast<int>(blocks_.size() - empty_.size() - idle_.size()); }
  int idle() const { return static_cast<int>(idle_.size()); }

  /// The lowest first, so that memory which has been touched is used again before more is.
  int take();
  void give_back(int block);

  void publish(int block, const ContentKey& key);
  bool has(const ContentKey& key) const { return published_.contains(key); }
  /// Takes a hold of the block with this key, if there is one.
  std::optional<int> share(const ContentKey& key);

 private:
  struct Block {
    int holders = 0;
    std::optional<ContentKey> key;
    std::list<int>::iterator place_in_idle;
  };

  void evict_oldest();

  int capacity_;
  int most_idle_;
  std::vector<Block> blocks_;  ///< Those that have ever been taken.
  std::priority_queue<int, std::vector<int>, std::greater<>> empty_;
  std::list<int> idle_;
  std::map<ContentKey, int> published_;
};

}  // namespace foveal
