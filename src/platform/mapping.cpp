#include "platform/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <mutex>

namespace foveal {
namespace {

/// A live mapping. A signal handler can take no lock, so these lie in a list that only grows, and are used again.
struct Slot {
  std::atomic<bool> is_taken = true;
  std::atomic<std::byte*> start = nullptr;  ///< Set last, and cleared first.
  std::atomic<std::size_t> length = 0;
  std::atomic<TearHandling*> handling = nullptr;
  Slot* next = nullptr;
};

std::atomic<Slot*> slots = nullptr;
struct sigaction earlier_handler;

Slot& take_slot() {
  for (Slot* slot = slots; slot != nullptr; slot = slot->next) {
    if (!slot->is_taken && !slot->is_taken.exchange(true)) return *slot;
  }
  auto* slot = new Slot{.next = slots};
  while (!slots.compare_exchange_weak(slot->next, slot)) continue;
  return *slot;
}

bool replace_by_zeros(const std::byte* address) {
  for (const Slot* slot = slots; slot != nullptr; slot = slot->next) {
    std::byte* start = slot->start;
    const std::size_t length = slot->length;
    if (start == nullptr || address < start || address >= start + length || slot->start != start) continue;
    TearHandling& handling = *slot->handling;
    handling.is_torn = true;
    if (const std::string& words = handling.last_words; !words.empty()) {
      [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words.data(), words.size());
      return false;
    }
    return mmap(start, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* cause, void* /*context*/) {
  const int interrupted_errno = errno;
  if (cause->si_code != BUS_ADRERR || !replace_by_zeros(static_cast<const std::byte*>(cause->si_addr))) {
    sigaction(signal, &earlier_handler, nullptr);
    // A fault comes again by itself, but a signal that another process sent does not.
    if (cause->si_code <= 0) raise(signal);
  }
  errno = interrupted_errno;
}

void catch_bus_errors() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGBUS, &action, &earlier_handler);
}

}  // namespace

std::shared_ptr<const std::byte> map_range(int descriptor, std::int64_t offset, std::int64_t bytes,
                                           const std::shared_ptr<TearHandling>& handling) {
  static std::once_flag once;
  std::call_once(once, catch_bus_errors);
  const std::int64_t lead = offset % sysconf(_SC_PAGESIZE);
  const std::size_t length = lead + bytes;
  void* start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor, offset - lead);
  if (start == MAP_FAILED) return nullptr;
  Slot& slot = take_slot();
  slot.length = length;
  slot.handling = handling.get();
  slot.start = static_cast<std::byte*>(start);
  // The deleter keeps `handling` alive for the handler.
  return {static_cast<const std::byte*>(start) + lead, [&slot, handling](const std::byte* /*data*/) {
            munmap(slot.start.exchange(nullptr), slot.length);
            slot.is_taken = false;
          }};
}

}  // namespace foveal
