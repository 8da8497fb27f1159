#include "media/decoder_memory.h"

#include <algorithm>

#include "platform/machine.h"

namespace foveal {
namespace {

/// More would not be quicker, since a decoder of large files keeps several cores busy by itself.
MemoryBudget& budget_of(bool is_large) {
  static const std::int64_t bytes = std::clamp<std::int64_t>(available_memory() / 8, 128 << 20, 768 << 20);
  static MemoryBudget large(bytes);
  static MemoryBudget small(bytes / 2);
  return is_large ? large : small;
}

/// Smaller work has a budget of its own, so that a photo never waits for a poster or a film.
constexpr std::int64_t kLargeBytes = 64'000'000;

}  // namespace

DecoderMemory::DecoderMemory(std::int64_t bytes, const DecodeReport& report) : share_(budget_of(bytes > kLargeBytes)) {
  share_.wait_to_grow(bytes, [&] { report.progress(0); });
}

}  // namespace foveal
