#include <algorithm>

#include "backend/cuda/cuda_backend.h"
#include "base/units.h"

namespace foveal::cuda {
namespace {

/// Whole-number weights are unpacked for cuBLAS so many at a time.
constexpr int kMostUnpacked = 32 << 20;
/// That moves five bytes for each weight, which is worth it only for more rows than these.
constexpr int kMostTiledRows = 2 * RowTiles::kRows;

constexpr float kOne = 1;
constexpr float kZero = 0;

Epilogue epilogue_of(Activation activation) {
  if (activation == Activation::kNone) return Epilogue::kNone;
  if (activation == Activation::kSilu) return Epilogue::kSilu;
  return activation == Activation::kGeluTanh ? Epilogue::kGeluTanh : Epilogue::kGeluErf;
}

}  // namespace

/// As `Matvec` takes its rows. A model's own are so already.
View CudaBackend::padded(View x, int columns) {
  if (x.columns == columns && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0 && x.stride % 4 == 0) return x;
  const View copy = inputs_.rows(*queue_, x.rows, columns);
  queue_->add(CopyRows{x, copy});
  return copy;
}

const std::uint16_t* CudaBackend::rounded(View x, const int* chosen, int rows, int columns) {
  auto* copy = inputs_.take<std::uint16_t>(*queue_, std::size_t{1} * rows * columns);
  queue_->add(RoundRows{x, chosen, copy, rows, columns});
  return copy;
}

void CudaBackend::check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  wait();  // The cause may be an earlier kernel's fault, which only the stream can name.
  fail("cuBLAS failed: {}; use `device=cpu`, and report this", cublasGetStatusString(status));
}

void CudaBackend::multiply_with_cublas(View x, const PackedWeights& weights, View sums) {
  const int inputs = weights.inputs;
  const std::uint16_t* narrow_x = rounded(x, nullptr, x.rows, inputs);
  const bool is_packed = weights.format != Format::kBFloat16;
  const int slab = is_packed ? std::max(1, kMostUnpacked / inputs) : sums.columns;
  for (int first = 0; first < sums.columns; first += slab) {
    const int rows = std::min(slab, sums.columns - first);
    const void* values = weights.values;
    if (is_packed) {
      auto* unpacked = unpacked_.take<std::uint16_t>(*queue_, std::size_t{1} * rows * inputs);
      queue_->add(UnpackWeights{weights, first, rows, unpacked});
      values = unpacked;
    }
    queue_->flush();
    // cuBLAS takes each row for a column, so it is asked for W xᵀ.
    check_cublas(cublasGemmEx(cublas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, x.rows, inputs, &kOne, values, CUDA_R_16BF,
                              inputs, narrow_x, CUDA_R_16BF, inputs, &kZero, sums.data + first, CUDA_R_32F,
                              static_cast<int>(sums.stride), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  }
}

void CudaBackend::multiply_tiles(View x, const int* chosen, const PackedWeights& weights, RowTiles tiles, View sums) {
  const int inputs = weights.inputs;
  const TileProduct product{rounded(x, chosen, tiles.count * RowTiles::kRows, inputs), weights, tiles, sums};
  if (weights.format != Format::kBFloat16) return queue_->add(product);

  const void** addresses = addresses_.take<const void*>(*queue_, std::size_t{3} * tiles.count);
  queue_->add(ListOperands{product, addresses});
  queue_->flush();
  check_cublas(cublasGemmBatchedEx(
      cublas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, sums.columns, RowTiles::kRows, inputs, &kOne, addresses, CUDA_R_16BF,
      inputs, addresses + tiles.count, CUDA_R_16BF, inputs, &kZero, const_cast<void**>(addresses + 2 * tiles.count),
      CUDA_R_32F, static_cast<int>(sums.stride), tiles.count, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

void CudaBackend::multiply(View x, const PackedWeights& weights, Epilogue epilogue, View out) {
  if (x.rows <= Matvec::kMostRows) return queue_->add(Matvec{padded(x, weights.inputs), weights, epilogue, out});
  const View sums = weights.gated ? sums_.rows(*queue_, x.rows, 2 * weights.outputs) : out;
  if (weights.format != Format::kBFloat16 && x.rows <= kMostTiledRows) {
    multiply_tiles(x, nullptr, weights, {.count = ceil_div(x.rows, RowTiles::kRows)}, sums);
  } else {
    multiply_with_cublas(x, weights, sums);
  }
  if (weights.gated || weights.bias != nullptr || epilogue != Epilogue::kNone)
    queue_->add(FinishProduct{sums, weights, epilogue, out});
}

void CudaBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  multiply(view_of(x), weights_of(weights), epilogue_of(activation), view_of(out));
}

void CudaBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  multiply(view_of(x), weights_of(gate_and_up), Epilogue::kNone, view_of(out));
}

}  // namespace foveal::cuda
