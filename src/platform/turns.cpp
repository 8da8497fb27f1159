#include "platform/turns.h"

#include <utility>

namespace foveal {

void Turns::Claim::await_turn(double slice_ms) {
  if (has_turn_ && since_turn_.milliseconds() < slice_ms) return;
  end_turn();
  std::unique_lock lock(turns_.mutex_);
  const std::uint64_t ticket = turns_.tickets_++;
  turns_.changed_.wait(lock, [&] { return turns_.served_ == ticket; });
  has_turn_ = true;
  since_turn_ = {};
}

void Turns::Claim::end_turn() {
  if (!std::exchange(has_turn_, false)) return;
  const std::scoped_lock lock(turns_.mutex_);
  ++turns_.served_;
  turns_.changed_.notify_all();
}

}  // namespace foveal
