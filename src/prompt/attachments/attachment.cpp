#include "prompt/attachments/attachment.h"

#include <mutex>
#include <thread>

#include "base/error.h"
#include "platform/helper_pool.h"

namespace foveal {

void decode_side_by_side(std::span<Attachment* const> attachments, const std::function<void(int)>& report) {
  struct Needless : std::exception {};
  const std::thread::id caller = std::this_thread::get_id();
  std::mutex mutex;
  std::atomic<int> first_failed = static_cast<int>(attachments.size());
  std::atomic<int> done = 0;
  std::exception_ptr failure;
  share_out(first_failed, [&](int index) {
    // What `report` throws comes before every picture's error, and so stops them all.
    int place = index;
    const auto check = [&] {
      if (index > first_failed) throw Needless();
      if (std::this_thread::get_id() != caller) return;
      place = -1;
      report(done);
      place = index;
    };
    try {
      check();
      if (attachments[index]->decode_early(check)) ++done;
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (place > first_failed) return;
      first_failed = place;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void refuse_kind(MediaKind kind, const std::string& what, const Processor& processor) {
  if (processor.obstacles.contains(kind))
    refuse("this model cannot take {}, as {}", what, processor.obstacles.at(kind));
  const std::string_view other = processor.suggestions.at(kind).model;
  if (kind == MediaKind::kAudio) refuse("this model cannot hear, so it cannot take {}; use {}", what, other);
  if (processor.images) refuse("this model takes no video, so it cannot take {}; use one such as {}", what, other);
  refuse("this model reads only text, so it cannot take {}; use a vision model such as {}", what, other);
}

}  // namespace foveal
