#include "backend/profiler.h"

#include <algorithm>
#include <tuple>

namespace foveal {
namespace {

auto kind_of(const Profiler::Work& work) {
  return std::tuple(work.shape[0], work.shape[1], work.rows == 1, work.name, work.format);
}

}  // namespace

void Profiler::add(const Work& work, double seconds) {
  const std::scoped_lock lock(mutex_);
  auto total = std::ranges::find(totals_, kind_of(work), [](const Total& known) { return kind_of(known.first); });
  if (total == totals_.end()) total = totals_.insert(total, {work});
  ++total->sums.calls;
  total->sums.rows += work.rows;
  total->sums.seconds += seconds;
  total->sums.operations += work.operations;
  total->sums.bytes += work.bytes;
}

std::vector<OperationProfile> Profiler::totals() const {
  const std::scoped_lock lock(mutex_);
  std::vector<OperationProfile> operations;
  for (const auto& [first, sums] : totals_) {
    OperationProfile& operation = operations.emplace_back(sums);
    operation.name = first.name;
    operation.format = first.format;
    operation.shape = std::to_string(first.shape[0]) + (first.shape[1] > 0 ? "x" + std::to_string(first.shape[1]) : "");
  }
  std::ranges::sort(operations, std::greater(), &OperationProfile::seconds);
  return operations;
}

}  // namespace foveal
