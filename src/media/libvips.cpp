#include "media/libvips.h"

#include <vips/vips.h>

#include <atomic>

#include "base/error.h"

namespace foveal {
namespace {

std::atomic<bool> blocks_untrusted = false;

void swallow_log(const gchar* /*domain*/, GLogLevelFlags /*level*/, const gchar* /*message*/, gpointer /*data*/) {}

void start_vips() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (const char* domain : {"VIPS", "GLib", "GLib-GObject"}) {
      g_log_set_handler(domain, G_LOG_LEVEL_MASK, swallow_log, nullptr);
    }
    if (VIPS_INIT("foveal") != 0) fail("libvips does not start; reinstall it");
    vips_cache_set_max(0);  // A cached loader would outlive the bytes that it reads.
  });
}

}  // namespace

std::unique_lock<std::mutex> use_libvips() {
  static std::mutex turn;
  start_vips();
  return std::unique_lock(turn);
}

void block_untrusted_decoders() {
  const auto turn = use_libvips();
  vips_block_untrusted_set(TRUE);
  blocks_untrusted = true;
}

bool untrusted_decoders_are_blocked() { return blocks_untrusted; }

}  // namespace foveal
