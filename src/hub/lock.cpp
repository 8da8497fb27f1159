#include "hub/lock.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/units.h"
#include "hub/disk.h"
#include "platform/file_status.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// After so long without a heartbeat, the holder on another machine is taken to have died.
constexpr double kLongestSilenceMs = 120'000;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool has_holder_died(const fs::path& lock) {
  pid_t process = 0;
  std::string host;
  std::ifstream(lock) >> process >> host;
  return process > 0 && host == host_name() && kill(process, 0) != 0 && errno == ESRCH;
}

void beat(const std::stop_token& stop, const fs::path& lock) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock held(mutex);
  while (!never.wait_until(held, stop, std::chrono::system_clock::now() + 5s, [&] { return stop.stop_requested(); })) {
    std::error_code ignored;
    last_write_time(lock, fs::file_time_type::clock::now(), ignored);
  }
}

}  // namespace

CacheLock::CacheLock(fs::path path, const std::function<void()>& on_wait) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  has_flock(path_.parent_path()) ? take_by_flock(on_wait) : take_by_existence(on_wait);
}

CacheLock::~CacheLock() {
  if (!heartbeat_.joinable()) return;
  heartbeat_ = {};
  if (std::error_code ignored; file_.is_at(path_)) remove(path_, ignored);
}

void CacheLock::take_by_flock(const std::function<void()>& on_wait) {
  // Some versions of filelock delete the file as they release it.
  do {
    std::error_code failure = file_.open(path_, WritableFile::Symlink::kRefuse);
    // A group that shares the cache must be able to open each other's locks.
    if (std::error_code not_ours; !failure) permissions(path_, fs::perms{0664}, not_ours);
    if (!failure) failure = file_.try_lock();
    if (failure == std::errc::operation_would_block) {
      on_wait();
      failure = file_.lock();
    }
    if (failure) fail_to_write(path_, failure);
  } while (file_.is_deleted());
}

void CacheLock::take_by_existence(const std::function<void()>& on_wait) {
  std::int64_t last_beat = 0;
  Stopwatch silence;
  while (const std::error_code failure = file_.create(path_)) {
    if (failure != std::errc::file_exists) fail_to_write(path_, failure);
    if (has_holder_died(path_) || silence.milliseconds() > kLongestSilenceMs) {
      remove(path_);
      silence = {};
      continue;
    }
    if (last_beat == 0) on_wait();
    if (const std::int64_t now = status_of(path_).changed_ns; std::exchange(last_beat, now) != now) silence = {};
    std::this_thread::sleep_for(100ms);
  }
  heartbeat_ = std::jthread(beat, path_);
  // Without these lines the lock still holds, and is only slower to take over.
  std::ignore = file_.append(fmt::format("{}\n{}\n", getpid(), host_name()));
}

}  // namespace foveal
