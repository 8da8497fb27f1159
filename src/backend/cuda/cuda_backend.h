#pragma once

#include <cublas_v2.h>

#include "backend/backend.h"
#include "backend/cuda/formats.h"
#include "backend/cuda/queue.h"
#include "platform/thread_pool.h"

namespace foveal::cuda {

struct DeviceMatrix final : Matrix {
  using Matrix::Matrix;

  PackedWeights weights{};
  Memory values;
  Memory steps;
  Memory column_scales;
  Memory bias;
};

inline const PackedWeights& weights_of(const Matrix& matrix) {
  return static_cast<const DeviceMatrix&>(matrix).weights;
}

/// One NVIDIA GPU. Only `wait` and `download` wait for its results. Its threads pack the weights.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, Precision precision, int threads);

  Queue& queue() { return *queue_; }
  ThreadPool& pool() override { return pool_; }

  // cuda_backend.cpp
  Memory allocate(std::size_t bytes) override;
  void wait() override;
  void check_health() const override { queue_->check_health(); }
  void upload(std::span<const float> from, Tensor to) override;
  void download(Tensor from, std::span<float> to) override;
  void copy(Tensor from, Tensor to) override;
  void add(Tensor addend, Tensor sum) override;
  void gather_rows(Tensor from, std::span<const int> rows, Tensor to) override;
  void unfold(Tensor plane, const Windows& windows, Tensor out) override;
  void add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;
  void add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) override;

  // weights.cpp
  std::unique_ptr<Matrix> reserve(const MatrixSource& source) override;
  void fill(Matrix& matrix, int expert, const MatrixSource& source) override;
  std::unique_ptr<Table> make_table(HostTensor rows) override;
  void embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) override;

  // products.cpp
  void matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) override;
  void gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) override;

  // experts.cpp
  void route(Tensor logits, bool rescale, const Routing& out) override;
  void mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                   Tensor out) override;

  // attention.cpp
  std::unique_ptr<KvCache> make_kv_cache(const KvShape& shape) override;
  void norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) override;
  void attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) override;

 private:
  template <class T>
  void write(const Memory& to, std::size_t first, const std::vector<T>& values);
  View padded(View x, int columns);
  const std::uint16_t* rounded(View x, const int* chosen, int rows, int columns);
  void check_cublas(cublasStatus_t status);
  void multiply(View x, const PackedWeights& weights, Epilogue epilogue, View out);
  void multiply_with_cublas(View x, const PackedWeights& weights, View sums);
  /// Weights of bfloat16 must have experts.
  void multiply_tiles(View x, const int* chosen, const PackedWeights& weights, RowTiles tiles, View sums);

  std::shared_ptr<Queue> queue_;
  Precision precision_;
  ThreadPool pool_;
  std::unique_ptr<cublasContext, cublasStatus_t (*)(cublasHandle_t)> cublas_{nullptr, cublasDestroy};

  Workspace inputs_;
  Workspace unpacked_;
  Workspace sums_;
  Workspace hidden_;
  Workspace groups_;
  Workspace tiles_;
  Workspace addresses_;
  Workspace shares_;
};

}  // namespace foveal::cuda
