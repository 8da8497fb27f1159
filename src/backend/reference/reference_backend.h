#pragma once

#include "backend/host_backend.h"

namespace foveal {

/// The definition of each operation, as plain float32 loops. The other backends are tested against it.
class ReferenceBackend final : public HostBackend {
 public:
  using HostBackend::HostBackend;

  std::unique_ptr<Matrix> reserve(const MatrixSource& source) override;
  void fill(Matrix& matrix, int expert, const MatrixSource& source) override;
  void matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) override;
  void gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) override;
  void mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                   Tensor out) override;

  void add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;
  void add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;

  std::unique_ptr<KvCache> make_kv_cache(const KvShape& shape) override;
  void norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) override;
  void attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) override;

  void gate_by_sigmoid(Tensor gates, Tensor x) override;
  void delta_net(const DeltaNetInput& input, const DeltaNetWeights& weights, Tensor states,
                 std::span<const StateRun> runs, Tensor out) override;

  void convolve(Tensor x, const Matrix& weights, int dilation, Tensor out) override;
  void convolve_depthwise(Tensor x, Tensor taps, Tensor bias, Tensor out) override;
  void snake(Tensor x, Tensor frequencies, Tensor amplitudes, Tensor out) override;
};

}  // namespace foveal
