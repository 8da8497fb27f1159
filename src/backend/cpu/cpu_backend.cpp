#include "backend/cpu/cpu_backend.h"

#include "backend/cpu/limits.h"

namespace foveal::cpu {

CpuBackend::CpuBackend(const InstructionSet& set, Precision precision, int threads, std::vector<Core> cores)
    : HostBackend(threads, std::move(cores)), set_name_(set.name), kernels_(*set.kernels), precision_(precision) {}

Profile CpuBackend::profile() const { return {measure_limits(kernels_, threads(), cores()), profiler_.totals()}; }

void CpuBackend::add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  add_norm(kernels_.add_rms_norm, x, addend, norm, out);
}

void CpuBackend::add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  add_norm(kernels_.add_layer_norm, x, addend, norm, out);
}

void CpuBackend::add_norm(void (*kernel)(const NormRow&), Tensor x, Tensor addend, const NormWeights& norm,
                          Tensor out) {
  invariant(norm.gain.columns == x.columns && out.size() == x.size() && (!addend || addend.size() == x.size()));
  const Profiler::Timer timer(profiler_, {.name = "add and norm",
                                          .rows = x.rows,
                                          .shape = {x.columns},
                                          .bytes = (addend ? 8.0 : 4.0) * x.rows * x.columns});
  pool().for_each(x.rows, 3 * x.columns, [&](int row) {
    kernel({x.row(row), addend ? addend.row(row) : nullptr, norm.gain.data, norm.bias.data, norm.epsilon, x.columns,
            out.row(row)});
  });
}

}  // namespace foveal::cpu
