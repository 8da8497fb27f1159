#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

namespace foveal {

using Memory = std::shared_ptr<std::byte>;

/// For memory that will all be used: aligned to a cache line, and in huge pages when it is large. Not zeroed.
Memory allocate_memory(std::size_t bytes);

/// Zeroed address space that takes memory only page by page, as it is written.
Memory reserve_memory(std::size_t bytes);

/// Likewise, in huge pages. It is for memory that fills from its start.
Memory reserve_huge_pages(std::size_t bytes);

/// Memory that lives in an unnamed file in the folder, so that the system can set it aside.
Memory map_scratch_file(const std::filesystem::path& folder, std::size_t bytes);

/// Keeps the first use of a mapped page from reading its neighbours from the disk too.
void expect_random_reads(const std::byte* start, std::size_t bytes);

/// Has a mapped file read into huge pages, where its file system can do that.
void expect_whole_reads(const std::byte* start, std::size_t bytes);

/// Hands the heap's free pages back to the system.
void return_free_memory();

/// Memory that is kept from one use to the next, so that a steady workload allocates nothing.
class Scratch {
 public:
  /// What it held before may be lost.
  std::byte* at_least(std::size_t bytes);

 private:
  Memory memory_;
  std::size_t bytes_ = 0;
};

}  // namespace foveal
