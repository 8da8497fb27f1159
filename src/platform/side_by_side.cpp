#include "platform/side_by_side.h"

#include <algorithm>
#include <future>
#include <vector>

namespace foveal {

void side_by_side(std::size_t count, int at_once, std::atomic<bool>& stopping,
                  const std::function<void(std::size_t)>& work, const std::function<void()>& tick) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t index = next++; index < count && !stopping; index = next++) work(index);
  };
  const auto or_stop_all = [&](const auto& task) {
    try {
      task();
    } catch (...) {
      stopping = true;
      throw;
    }
  };

  std::vector<std::future<void>> workers;
  or_stop_all([&] {
    while (workers.size() < std::min<std::size_t>(at_once, count)) {
      workers.push_back(std::async(std::launch::async, [&] { or_stop_all(take_turns); }));
    }
    for (std::future<void>& worker : workers) {
      for (bool is_over = false; !is_over; tick()) {
        is_over = worker.wait_for(std::chrono::milliseconds(200)) == std::future_status::ready;
      }
      worker.get();
    }
  });
}

}  // namespace foveal
