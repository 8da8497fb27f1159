#include "hub/retry.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "hub/http.h"

namespace foveal {

std::string_view cause_of(const std::exception& error) {
  const std::string_view message = error.what();
  return message.substr(0, message.rfind(';'));
}

void back_off(int failures) { std::this_thread::sleep_for(std::chrono::milliseconds(125 << failures)); }

void persist(const std::function<void()>& attempt, const std::function<std::int64_t()>& furthest,
             const FetchOptions& options) {
  // In a row, with no new bytes between them. The waits add up to 16 s.
  constexpr int kMostFailures = 7;
  for (int failures = 0;;) {
    const std::int64_t before = furthest();
    try {
      return attempt();
    } catch (const TransientError& error) {
      failures = furthest() > before ? 1 : failures + 1;
      if (failures == kMostFailures) throw;
      if (failures == 1) options.on_notice(fmt::format("{}; retrying", cause_of(error)));
      back_off(failures);
    }
  }
}

}  // namespace foveal
