#include "backend/cpu/limits.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backend/cpu/formats.h"
#include "base/units.h"
#include "platform/memory.h"
#include "platform/thread_pool.h"

namespace foveal::cpu {
namespace {

constexpr int kTries = 4;

/// `work(task)` says how much it did.
template <class Work>
double best_rate(ThreadPool& pool, int tasks, const Work& work) {
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    std::atomic<double> done = 0;
    const Stopwatch stopwatch;
    pool.run(tasks, [&](int task, int /*thread*/) { done += work(task); });
    best = std::max(best, 1000 * done / stopwatch.milliseconds());
  }
  return best;
}

double read_bandwidth(const Kernels& kernels, ThreadPool& pool) {
  constexpr std::size_t kPiece = 2 << 20;
  constexpr int kPieces = 512;  // More than any CPU's caches hold.
  const Memory memory = allocate_memory(kPieces * kPiece);
  pool.run(kPieces, [&](int piece, int /*thread*/) { std::memset(memory.get() + piece * kPiece, 1, kPiece); });
  double best = 0;
  for (const int streams : {1, 2, 4, 8}) {
    best = std::max(best, best_rate(pool, kPieces, [&](int piece) {
                      kernels.read_streams(memory.get() + piece * kPiece, kPiece, streams);
                      return double{kPiece};
                    }));
  }
  return best;
}

}  // namespace

MachineLimits measure_limits(const Kernels& kernels, int threads, std::vector<Core> cores) {
  ThreadPool pool(threads, std::move(cores));
  MachineLimits limits{.read_bytes_per_s = read_bandwidth(kernels, pool)};
  // Formats that share an instruction share its best rate.
  std::map<double (*)(int), double> rates;
  for (const Format& format : kFormats) {
    const auto spin = (kernels.*format.kernels).spin;
    rates[spin] = std::max(rates[spin], best_rate(pool, 64 * threads, [=](int) { return spin(50000); }));
  }
  for (const Format& format : kFormats) {
    limits.operations_per_s[std::string(format.name)] = rates[(kernels.*format.kernels).spin];
  }
  limits.operations_per_s[std::string(kGroupedName)] = rates[kernels.int8.spin];
  return limits;
}

}  // namespace foveal::cpu
