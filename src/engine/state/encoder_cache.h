#pragma once

#include <list>
#include <map>
#include <memory>

#include "engine/state/content_key.h"
#include "engine/state/encoding.h"

namespace foveal {

/// The encodings that were used last. Unfinished ones stay too, so that a client that gave up and asks again loses
/// nothing.
class EncoderCache {
 public:
  explicit EncoderCache(std::int64_t budget_bytes) : budget_(budget_bytes) {}

  /// Null if there is none.
  std::shared_ptr<Encoding> find(const ContentKey& key);
  bool contains(const ContentKey& key) const { return places_.contains(key); }
  void add(const ContentKey& key, std::shared_ptr<Encoding> encoding);

  /// Drops the oldest that no request holds, until those fit the budget.
  void trim();

  std::int64_t idle_bytes() const { return idle_bytes_; }
  std::int64_t hits() const { return hits_; }
  std::int64_t misses() const { return misses_; }

 private:
  using Entries = std::list<std::pair<ContentKey, std::shared_ptr<Encoding>>>;

  std::int64_t budget_;
  Entries newest_first_;
  std::map<ContentKey, Entries::iterator> places_;
  std::int64_t idle_bytes_ = 0;
  std::int64_t hits_ = 0;
  std::int64_t misses_ = 0;
};

}  // namespace foveal
