#pragma once

#include <filesystem>
#include <functional>
#include <thread>

#include "platform/writable_file.h"

namespace foveal {

/// Keeps other programs from downloading the same file, with the kinds of lock that Python's filelock takes. That is
/// `flock`. Where a file system lacks it, the lock is the existence of its file.
class CacheLock {
 public:
  /// Calls `on_wait` once if another holds it.
  CacheLock(std::filesystem::path path, const std::function<void()>& on_wait);
  CacheLock(const CacheLock&) = delete;
  CacheLock& operator=(const CacheLock&) = delete;
  ~CacheLock();

 private:
  void take_by_flock(const std::function<void()>& on_wait);
  void take_by_existence(const std::function<void()>& on_wait);

  std::filesystem::path path_;
  WritableFile file_;
  std::jthread heartbeat_;  ///< Shows the others that the holder of a lock by existence is alive.
};

}  // namespace foveal
