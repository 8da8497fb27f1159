#include "platform/topology.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "platform/machine.h"

namespace foveal {
namespace {

/// Arm's kernels rate their cores. Elsewhere, the highest clock tells the kinds apart.
int speed_of(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
  unsigned count = 0;
  hwloc_info_s* facts = nullptr;
  const int kind = hwloc_cpukinds_get_by_cpuset(topology, cpus, 0);
  if (kind < 0 || hwloc_cpukinds_get_info(topology, kind, nullptr, nullptr, &count, &facts, 0) != 0) return 0;
  for (const std::string_view name : {"LinuxCapacity", "FrequencyMaxMHz"}) {
    for (const hwloc_info_s& fact : std::span(facts, count)) {
      if (fact.name == name) return static_cast<int>(std::strtol(fact.value, nullptr, 10));
    }
  }
  return 0;
}

}  // namespace

std::vector<Core> read_cores() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  // Without this, hwloc runs the thread on every CPU in turn.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) fail("hwloc cannot list the CPU's cores; check that /sys is mounted");

  std::vector<Core> cores;
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t found = nullptr; (found = hwloc_get_next_obj_by_depth(topology, depth, found)) != nullptr;) {
    Core& core = cores.emplace_back(Core{
        .speed = speed_of(topology, found->cpuset),
        .has_far_memory = hwloc_bitmap_isequal(found->nodeset, hwloc_topology_get_topology_nodeset(topology)) == 0});
    for (int cpu = -1; (cpu = hwloc_bitmap_next(found->cpuset, cpu)) >= 0;) core.cpus.push_back(cpu);
  }
  if (std::ranges::count(cores, 0, &Core::speed) > 0) {
    for (Core& core : cores) core.speed = 1;
  }
  return cores;
}

std::vector<Core> allowed_cores() {
  static const std::vector<Core> kAll = read_cores();
  std::vector<Core> cores = kAll;
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cores;
  for (Core& core : cores) std::erase_if(core.cpus, [&](int cpu) { return !CPU_ISSET(cpu, &mask); });
  std::erase_if(cores, [](const Core& core) { return core.cpus.empty(); });
  return cores;
}

int usable_cores() { return std::clamp(static_cast<int>(allowed_cores().size()), 1, quota_of_cores()); }

std::vector<Core> cores_of_rank(std::span<const Core> cores, int threads, int rank, int ranks) {
  if (threads * ranks != std::ssize(cores)) return {};
  return {cores.begin() + rank * threads, cores.begin() + (rank + 1) * threads};
}

}  // namespace foveal
