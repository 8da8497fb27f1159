#include "platform/memory.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "base/error.h"
#include "base/units.h"

namespace foveal {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::align_val_t kCacheLine{64};

Memory map_anonymous(std::size_t bytes, int advice) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    fail("out of memory: cannot allocate {} more; close other programs, or lower `context` or `max_image_tokens`",
         format_bytes(static_cast<std::int64_t>(bytes)));
  }
  madvise(start, bytes, advice);
  return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
}

void advise(const std::byte* start, std::size_t bytes, int advice) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % getpagesize();
  madvise(const_cast<std::byte*>(start - lead), lead + bytes, advice);
}

}  // namespace

Memory allocate_memory(std::size_t bytes) {
  if (bytes < kHugePage) {
    return {static_cast<std::byte*>(operator new(bytes, kCacheLine)),
            [](std::byte* start) { operator delete(start, kCacheLine); }};
  }
  return reserve_huge_pages(bytes);
}

Memory reserve_huge_pages(std::size_t bytes) {
  const Memory mapped = map_anonymous(bytes + kHugePage, MADV_NOHUGEPAGE);
  std::byte* start = mapped.get() + (0 - reinterpret_cast<std::uintptr_t>(mapped.get())) % kHugePage;
  // A huge page under the tail would be mostly waste.
  madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  return {mapped, start};
}

Memory reserve_memory(std::size_t bytes) { return map_anonymous(bytes, MADV_NOHUGEPAGE); }

Memory map_scratch_file(const std::filesystem::path& folder, std::size_t bytes) {
  std::error_code ignored;
  create_directories(folder, ignored);
  std::string name = folder / "scratch-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  // With its blocks set aside now, a full disk is an error here and no signal later.
  int error =
      descriptor < 0 || unlink(name.c_str()) != 0 ? errno : posix_fallocate(descriptor, 0, static_cast<off_t>(bytes));
  void* start = error == 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
  if (error == 0 && start == MAP_FAILED) error = errno;
  if (descriptor >= 0) close(descriptor);
  if (error != 0) {
    fail("cannot keep {} in {} while loading: {}; free some disk, or set FOVEAL_CACHE to another folder",
         format_bytes(static_cast<std::int64_t>(bytes)), folder.string(), std::strerror(error));
  }
  return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
}

void expect_random_reads(const std::byte* start, std::size_t bytes) { advise(start, bytes, MADV_RANDOM); }

void expect_whole_reads(const std::byte* start, std::size_t bytes) { advise(start, bytes, MADV_HUGEPAGE); }

void return_free_memory() { malloc_trim(0); }

std::byte* Scratch::at_least(std::size_t bytes) {
  if (bytes > bytes_) {
    const std::size_t grown = std::max(bytes, bytes_ + bytes_ / 2);
    memory_ = allocate_memory(grown);
    bytes_ = grown;
  }
  return memory_.get();
}

}  // namespace foveal
