#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

Unfold::Axis axis_of(const Windows::Axis& axis) {
  return {axis.points, axis.window, axis.stride, axis.padding, axis.places()};
}

}  // namespace

CudaBackend::CudaBackend(int device, Precision precision, int threads)
    : queue_(std::make_shared<Queue>(device)), precision_(precision), pool_(threads) {
  cublasHandle_t handle = nullptr;
  cublasStatus_t status = cublasCreate(&handle);
  cublas_.reset(handle);
  if (status == CUBLAS_STATUS_SUCCESS) status = cublasSetStream(handle, queue_->flush());
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS does not start: {}", cublasGetStatusString(status));
}

Memory CudaBackend::allocate(std::size_t bytes) { return queue_->allocate(bytes); }

void CudaBackend::wait() { queue_->check(cudaStreamSynchronize(queue_->flush())); }

void CudaBackend::upload(std::span<const float> from, Tensor to) {
  invariant(from.size() == to.size());
  copy(Tensor::dense(queue_->stage(from), to.rows, to.columns), to);
}

void CudaBackend::download(Tensor from, std::span<float> to) {
  invariant(from.size() == to.size());
  cudaStream_t stream = queue_->flush();
  if (const std::size_t row_bytes = sizeof(float) * from.columns; !to.empty()) {
    queue_->check(cudaMemcpy2DAsync(to.data(), row_bytes, from.data, sizeof(float) * from.stride, row_bytes, from.rows,
                                    cudaMemcpyDeviceToHost, stream));
  }
  queue_->check(cudaStreamSynchronize(stream));
}

void CudaBackend::copy(Tensor from, Tensor to) { queue_->add(CopyRows{view_of(from), view_of(to)}); }

void CudaBackend::add(Tensor addend, Tensor sum) {
  queue_->add(CopyRows{.from = view_of(addend), .to = view_of(sum), .adds = true});
}

void CudaBackend::gather_rows(Tensor from, std::span<const int> rows, Tensor to) {
  queue_->add(CopyRows{view_of(from), view_of(to), queue_->stage(rows)});
}

void CudaBackend::unfold(Tensor plane, const Windows& windows, Tensor out) {
  queue_->add(Unfold{view_of(plane), axis_of(windows.down), axis_of(windows.across), view_of(out)});
}

void CudaBackend::add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  queue_->add(AddNorm{view_of(x), view_of(addend), norm.gain.data, nullptr, norm.epsilon, view_of(out)});
}

void CudaBackend::add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  queue_->add(AddNorm{view_of(x), view_of(addend), norm.gain.data, norm.bias.data, norm.epsilon, view_of(out)});
}

}  // namespace foveal::cuda
