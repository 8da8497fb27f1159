#pragma once

#include "backend/cpu/attention_plan.h"
#include "backend/cpu/dispatch.h"
#include "backend/cpu/product_plan.h"
#include "backend/host_backend.h"
#include "backend/profiler.h"
#include "foveal/options.h"

namespace foveal::cpu {

struct TowerCache;

/// One sequence's runs in a batch, each of which goes on from the one before.
using StateSequence = std::span<const StateRun>;

/// Splits each operation into tasks, and leaves the arithmetic to one instruction set's kernels.
class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const InstructionSet& set, Precision precision, int threads, std::vector<Core> cores = {});

  static double bytes_per_weight(Precision precision, WeightRole role);
  static std::int64_t kv_bytes(const KvShape& shape);

  Profile profile() const override;

  std::unique_ptr<Matrix> reserve(const MatrixSource& source) override;
  void fill(Matrix& matrix, int expert, const MatrixSource& source) override;
  std::optional<Packing> packing() const override;
  std::unique_ptr<Matrix> restore(const MatrixSource& source, const std::shared_ptr<const std::byte>& packed) override;
  void bring_near(Matrix& matrix) override;
  void matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) override;
  void gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) override;
  void mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                   Tensor out) override;

  void add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;
  void add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;

  std::unique_ptr<KvCache> make_kv_cache(const KvShape& shape) override;
  std::unique_ptr<KvCache> make_tower_cache(const KvShape& shape) override;
  void norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) override;
  void attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) override;

  void gate_by_sigmoid(Tensor gates, Tensor x) override;
  void delta_net(const DeltaNetInput& input, const DeltaNetWeights& weights, Tensor states,
                 std::span<const StateRun> runs, Tensor out) override;

  void convolve(Tensor x, const Matrix& weights, int dilation, Tensor out) override;
  void convolve_depthwise(Tensor x, Tensor taps, Tensor bias, Tensor out) override;
  void snake(Tensor x, Tensor frequencies, Tensor amplitudes, Tensor out) override;

 private:
  /// The left side of a product.
  struct Inputs {
    std::string_view operation;  ///< With `tokens`, for the profile.
    int tokens;
    Tensor x;
    std::span<const RowRun> runs;
    std::span<const int> picks;  ///< The row of `x` behind each row of the output, unless that is the same.
  };

  std::vector<float> column_norms(const MatrixSource& source, const LoadedRows& loaded);
  void fill_with_floats(const PackedMatrix& layout, int expert, const MatrixSource& source);
  void fill_with_groups(const PackedMatrix& matrix, int expert, const MatrixSource& source);
  void multiply_all(Tensor x, const Matrix& weights, Epilogue epilogue, Tensor out);
  void multiply(const Inputs& inputs, const Matrix& weights, Epilogue epilogue, Tensor out);
  void multiply_alike(const Inputs& inputs, const PackedMatrix& matrix, Epilogue epilogue, Tensor out);
  void write_tower_cache(const Projections& input, TowerCache& cache, Tensor queries);
  void attend_in_tower(Tensor queries, const TowerCache& cache, const Paging& paging, Tensor out);
  void add_norm(void (*kernel)(const NormRow&), Tensor x, Tensor addend, const NormWeights& norm, Tensor out);

  /// Gives each thread `bytes` of its own. The result maps a thread to them.
  auto thread_scratch(std::size_t bytes) {
    const std::size_t stride = (bytes + 4095) / 4096 * 4096;
    return [start = thread_scratch_.at_least(stride * pool().size()), stride](int thread) {
      return start + thread * stride;
    };
  }

  std::string_view set_name_;
  const Kernels& kernels_;
  Precision precision_;
  Scratch shared_scratch_;
  Scratch thread_scratch_;
  Scratch term_scratch_;
  Scratch expert_scratch_;
  Scratch delta_net_scratch_;
  Scratch convolution_scratch_;
  std::vector<int> window_starts_;
  std::vector<StateSequence> state_sequences_;
  ProductPlan product_plan_;
  ExpertRows expert_rows_;
  AttentionPlan attention_plan_;
  Profiler profiler_;
};

}  // namespace foveal::cpu
