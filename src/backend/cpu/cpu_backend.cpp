#include "backend/cpu/cpu_backend.h"

namespace foveal::cpu {

CpuBackend::CpuBackend(const Kernels& kernels, Precision precision, int threads)
    : HostBackend(threads), kernels_(kernels), precision_(precision) {}

void CpuBackend::add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  add_norm(kernels_.add_rms_norm, x, addend, norm, out);
}

void CpuBackend::add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  add_norm(kernels_.add_layer_norm, x, addend, norm, out);
}

void CpuBackend::add_norm(void (*kernel)(const NormRow&), Tensor x, Tensor addend, const NormWeights& norm,
                          Tensor out) {
  invariant(norm.gain.columns == x.columns && out.size() == x.size() && (!addend || addend.size() == x.size()));
  for_rows(x.rows, [&](int row) {
    kernel({x.row(row), addend ? addend.row(row) : nullptr, norm.gain.data, norm.bias.data, norm.epsilon, x.columns,
            out.row(row)});
  });
}

}  // namespace foveal::cpu
