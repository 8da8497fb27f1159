#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

namespace foveal {

/// A limit on the memory that many pieces of work hold together. An eighth of it is kept for small shares, so that they
/// never wait behind large ones. Safe from several threads, each with shares of its own.
class MemoryBudget {
 public:
  /// Starts empty, and gives its bytes back when it is destroyed.
  class Share {
   public:
    explicit Share(MemoryBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { shrink_to(0); }

    std::int64_t bytes() const { return bytes_; }
    void shrink_to(std::int64_t bytes);

    /// False if the memory is not free now. An urgent share counts as small.
    [[nodiscard]] bool try_to_grow(std::int64_t more, bool is_urgent = false);
    /// Waits its turn, and calls `on_waiting` now and then, which may throw. It grows only by what will be free once
    /// all who do not wait have ended. So the wait always ends, and work that needs more than that runs alone.
    void wait_to_grow(std::int64_t more, const std::function<void()>& on_waiting);

   private:
    MemoryBudget& budget_;
    std::int64_t bytes_ = 0;
  };

  explicit MemoryBudget(std::int64_t limit) : limit_(limit) {}

  std::int64_t largest_share() const { return limit_ - limit_ / 8; }

 private:
  struct Waiter {
    std::int64_t holds;
    std::int64_t wants;
  };

  bool is_small(const Waiter& share) const { return share.holds + share.wants <= limit_ / 256; }
  bool fits(const Waiter& share) const { return held_ + share.wants <= (is_small(share) ? limit_ : largest_share()); }

  const std::int64_t limit_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t held_ = 0;
  std::list<Waiter> waiters_;  ///< In the order of their coming.
};

}  // namespace foveal
