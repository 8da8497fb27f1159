#include "media/libvips.h"

#include <vips/vips.h>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/error.h"

namespace foveal {
namespace {

std::atomic<bool> blocks_untrusted = false;
std::shared_mutex vips_turn;
/// Without it, a steady stream of sharers would starve a thread that waits to be alone.
std::mutex vips_queue;

void swallow_log(const gchar* /*domain*/, GLogLevelFlags /*level*/, const gchar* /*message*/, gpointer /*data*/) {}

}  // namespace

void start_libvips() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (const char* domain : {"VIPS", "GLib", "GLib-GObject"}) {
      g_log_set_handler(domain, G_LOG_LEVEL_MASK, swallow_log, nullptr);
    }
    if (VIPS_INIT("foveal") != 0) fail("libvips does not start; reinstall it");
    vips_cache_set_max(0);  // A cached loader would outlive the bytes that it reads.
  });
}

void LibvipsTurn::pause() {
  if (!std::exchange(is_held_, false)) return;
  if (!is_alone()) return vips_turn.unlock_shared();
  own_log_ = vips_error_buffer();
  vips_turn.unlock();
}

void LibvipsTurn::resume() {
  start_libvips();
  const std::scoped_lock in_line(vips_queue);
  is_alone() ? vips_turn.lock() : vips_turn.lock_shared();
  is_held_ = true;
  if (!is_alone()) return;
  vips_error_clear();
  if (!own_log_.empty()) vips_error(nullptr, "%s", own_log_.c_str());
}

void block_untrusted_decoders() {
  const LibvipsTurn turn(LibvipsTurn::kAlone);
  vips_block_untrusted_set(TRUE);
  blocks_untrusted = true;
}

bool untrusted_decoders_are_blocked() { return blocks_untrusted; }

}  // namespace foveal
