#include "platform/machine.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <vector>

#include "base/units.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// What follows `label` on the first line that starts with it.
std::string field(const fs::path& file, std::string_view label = "") {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return "";
}

std::optional<std::int64_t> number(const fs::path& file, std::string_view label = "") {
  std::int64_t value = 0;
  return std::istringstream(field(file, label)) >> value ? std::optional(value) : std::nullopt;
}

/// The folders of this process's cgroup and of its ancestors, each of which may set a limit.
std::vector<fs::path> cgroups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
    for (const fs::path& step : fs::path(path).relative_path()) folders.push_back(folders.back() / step);
  }
  return folders;
}

std::optional<std::int64_t> quota_cores(const fs::path& cgroup) {
  std::int64_t quota = number(cgroup / "cpu.cfs_quota_us").value_or(0);
  std::int64_t period = number(cgroup / "cpu.cfs_period_us").value_or(0);
  if (period == 0) std::istringstream(field(cgroup / "cpu.max")) >> quota >> period;
  return quota > 0 && period > 0 ? std::optional(ceil_div(quota, period)) : std::nullopt;
}

/// The files of cgroup versions 2 and 1.
struct MemoryFiles {
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};
constexpr MemoryFiles kMemoryFiles[] = {{"memory.max", "memory.current", ""},
                                        {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}};

}  // namespace

int quota_of_cores(const fs::path& root) {
  std::int64_t count = std::numeric_limits<int>::max();
  for (const fs::path& cgroup : cgroups(root, "cpu")) count = std::min(count, quota_cores(cgroup).value_or(count));
  return static_cast<int>(count);
}

bool has_fewer_cores_than_parent(const fs::path& root) {
  const auto cores_of = [&](const std::string& process) {
    int count = 0;
    for (const char digit : field(root / "proc" / process / "status", "Cpus_allowed:")) {
      count += std::popcount(std::strtoul(std::string(1, digit).c_str(), nullptr, 16));
    }
    return count;
  };
  return cores_of("self") < cores_of(std::to_string(number(root / "proc/self/status", "PPid:").value_or(0)));
}

std::int64_t available_memory(const fs::path& root) {
  constexpr std::int64_t kUnlimitedKib = std::numeric_limits<std::int64_t>::max() / 1024;
  std::int64_t bytes = number(root / "proc/meminfo", "MemAvailable:").value_or(kUnlimitedKib) * 1024;
  for (const fs::path& cgroup : cgroups(root, "memory")) {
    for (const auto& [limit_file, usage_file, prefix] : kMemoryFiles) {
      const std::optional<std::int64_t> limit = number(cgroup / limit_file);
      if (!limit) continue;
      // Usage counts the page cache, which gives way when we need it to.
      std::int64_t used = number(cgroup / usage_file).value_or(0);
      for (const char* cache : {"active_file ", "inactive_file "}) {
        used -= number(cgroup / "memory.stat", std::string(prefix) + cache).value_or(0);
      }
      bytes = std::min(bytes, *limit - std::max<std::int64_t>(used, 0));
    }
  }
  for (const auto& [resource, label] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      const std::int64_t used = number(root / "proc/self/status", label).value_or(0) * 1024;
      bytes = std::min(bytes, static_cast<std::int64_t>(limit.rlim_cur) - used);
    }
  }
  return std::max<std::int64_t>(bytes, 0);
}

std::int64_t peak_memory(const fs::path& root) {
  return 1024 * number(root / "proc/self/status", "VmHWM:").value_or(0);
}

std::string cpu_name(const fs::path& root) {
  const std::string name = field(root / "proc/cpuinfo", "model name\t: ");
  return name.empty() ? "unnamed CPU" : name;
}

}  // namespace foveal
