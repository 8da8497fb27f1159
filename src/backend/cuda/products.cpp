#include <algorithm>

#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

/// Whole-number weights are unpacked for cuBLAS so many at a time.
constexpr int kMostUnpacked = 32 << 20;

const PackedWeights& weights_of(const Matrix& matrix) { return static_cast<const DeviceMatrix&>(matrix).weights; }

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

void CudaBackend::multiply_with_cublas(View x, const PackedWeights& weights, View sums) {
  const int inputs = weights.inputs;
  auto* rounded = inputs_.take<std::uint16_t>(*queue_, std::size_t{1} * x.rows * inputs);
  queue_->add(RoundRows{x, rounded, inputs});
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
    const float one = 1;
    const float zero = 0;
    const cublasStatus_t status =
        cublasGemmEx(cublas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, x.rows, inputs, &one, values, CUDA_R_16BF, inputs,
                     rounded, CUDA_R_16BF, inputs, &zero, sums.data + first, CUDA_R_32F, static_cast<int>(sums.stride),
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    if (status != CUBLAS_STATUS_SUCCESS) {
      fail("cuBLAS failed: {}; use `device=cpu`, and report this", cublasGetStatusString(status));
    }
  }
}

void CudaBackend::multiply(View x, const PackedWeights& weights, Epilogue epilogue, View out) {
  if (x.rows <= Matvec::kMostRows) return queue_->add(Matvec{padded(x, weights.inputs), weights, epilogue, out});
  const View sums = weights.gated ? sums_.rows(*queue_, x.rows, 2 * weights.outputs) : out;
  multiply_with_cublas(x, weights, sums);
  if (weights.gated || weights.bias != nullptr || epilogue != Epilogue::kNone)
    queue_->add(FinishProduct{sums, weights, epilogue, out});
}

void CudaBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  multiply(view_of(x), weights_of(weights), epilogue_of(activation), view_of(out));
}

void CudaBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  multiply(view_of(x), weights_of(gate_and_up), Epilogue::kNone, view_of(out));
}

void CudaBackend::route(Tensor logits, bool rescale, const Routing& out) {
  queue_->add(Route{view_of(logits), rescale, view_of(out.experts), view_of(out.weights)});
}

// cuBLAS would need each expert's number of tokens on the host, so `Matvec` serves prefill too.
void CudaBackend::mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                              Tensor out) {
  const int chosen = routing.experts.columns;
  const int pairs = x.rows * chosen;
  PairGroups groups{.count = std::min(pairs, down.experts), .stride = PairGroups::kHeading + x.rows};
  groups.data = groups_.take<int>(*queue_, std::size_t{1} * groups.count * groups.stride);
  queue_->add(GroupPairs{view_of(routing.experts), pairs < down.experts, groups});

  const PackedWeights& first = weights_of(gate_and_up);
  const PackedWeights& second = weights_of(down);
  const View hidden = hidden_.rows(*queue_, pairs, first.outputs);
  const View results = sums_.rows(*queue_, pairs, second.outputs);
  queue_->add(Matvec{padded(view_of(x), first.inputs), first, Epilogue::kNone, hidden, groups, chosen});
  queue_->add(Matvec{padded(hidden, second.inputs), second, Epilogue::kNone, results, groups});
  queue_->add(SumExperts{results, view_of(routing.weights), view_of(out)});
}

}  // namespace foveal::cuda
