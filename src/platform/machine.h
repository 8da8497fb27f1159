#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace foveal {

// `root` is where /proc and /sys are found.

/// How many cores' time this process's cgroups allow it. Without a quota, that is the largest int.
int quota_of_cores(const std::filesystem::path& root = "/");

/// Whether this process may run on fewer cores than the one that started it.
bool has_fewer_cores_than_parent(const std::filesystem::path& root = "/");

/// The bytes that this process can still take, within its cgroups' limits and its own.
std::int64_t available_memory(const std::filesystem::path& root = "/");

/// The most that this process has held. `getrusage` would also count the program that started it.
std::int64_t peak_memory(const std::filesystem::path& root = "/");

std::string cpu_name(const std::filesystem::path& root = "/");

}  // namespace foveal
