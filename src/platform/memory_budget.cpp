#include "platform/memory_budget.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

namespace foveal {

void MemoryBudget::Share::shrink_to(std::int64_t bytes) {
  if (bytes >= bytes_) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.held_ -= std::exchange(bytes_, bytes) - bytes;
  budget_.changed_.notify_all();
}

bool MemoryBudget::Share::try_to_grow(std::int64_t more, bool is_urgent) {
  const std::scoped_lock lock(budget_.mutex_);
  const bool fits = is_urgent ? budget_.held_ + more <= budget_.limit_ : budget_.fits({bytes_, more});
  if (more > 0 && !fits) return false;
  budget_.held_ += more;
  bytes_ += more;
  return true;
}

void MemoryBudget::Share::wait_to_grow(std::int64_t more, const std::function<void()>& on_waiting) {
  std::unique_lock lock(budget_.mutex_);
  std::int64_t will_be_free = budget_.largest_share() - bytes_;
  for (const Waiter& other : budget_.waiters_) will_be_free -= other.holds;
  const bool goes_at_once = budget_.is_small({bytes_, more}) && budget_.fits({bytes_, more});
  const Waiter own{bytes_, goes_at_once ? more : std::min(more, will_be_free)};
  if (own.wants <= 0) return;
  const auto place = budget_.waiters_.insert(budget_.waiters_.end(), own);
  const auto leave = [&](MemoryBudget* budget) {
    if (!lock) lock.lock();
    budget->waiters_.erase(place);
    budget->changed_.notify_all();
  };
  const std::unique_ptr<MemoryBudget, decltype(leave)> in_line(&budget_, leave);

  // One that holds memory already may pass the others, since they may be waiting for it to end.
  const auto may_go = [&] {
    return budget_.fits(own) && (place == budget_.waiters_.begin() || own.holds > 0 || budget_.is_small(own));
  };
  // GCC 12's TSan does not see a wait that is timed by the steady clock.
  const auto soon = [] { return std::chrono::system_clock::now() + std::chrono::milliseconds(100); };
  while (!budget_.changed_.wait_until(lock, soon(), may_go)) {
    lock.unlock();
    on_waiting();
    lock.lock();
  }
  budget_.held_ += own.wants;
  bytes_ += own.wants;
}

}  // namespace foveal
