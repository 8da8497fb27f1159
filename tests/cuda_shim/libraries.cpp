#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <nccl.h>

#include <barrier>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

struct cublasContext {  // NOLINT(readability-identifier-naming): NVIDIA's name.
  cudaStream_t stream = nullptr;
};

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "success"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

/// C = alpha Aᵀ B, where every matrix lies column after column.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t /*compute*/, cublasGemmAlgo_t /*algorithm*/) {
  shim::require(handle->stream != nullptr && on_a == CUBLAS_OP_T && on_b == CUBLAS_OP_N && a_type == CUDA_R_16BF &&
                    b_type == CUDA_R_16BF && c_type == CUDA_R_32F && *static_cast<const float*>(beta) == 0,
                "the shim has one kind of product");
  shim::require(lda >= k && ldb >= k && ldc >= m, "a leading dimension is at least a column's length");
  for (std::ptrdiff_t column = 0; column < n; ++column) {
    for (std::ptrdiff_t row = 0; row < m; ++row) {
      const auto* left = static_cast<const __nv_bfloat16*>(a) + row * lda;
      const auto* right = static_cast<const __nv_bfloat16*>(b) + column * ldb;
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += left[i].value() * right[i].value();
      static_cast<float*>(c)[column * ldc + row] = *static_cast<const float*>(alpha) * sum;
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n,
                                   int k, const void* alpha, const void* const a[], cudaDataType a_type, int lda,
                                   const void* const b[], cudaDataType b_type, int ldb, const void* beta,
                                   void* const c[], cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  for (int i = 0; i < count; ++i) {
    for (const void* start : {a[i], b[i], static_cast<const void*>(c[i])}) {
      shim::require(reinterpret_cast<std::uintptr_t>(start) % 16 == 0, "a batch's matrices are aligned to 16 bytes");
    }
    cublasGemmEx(handle, on_a, on_b, m, n, k, alpha, a[i], a_type, lda, b[i], b_type, ldb, beta, c[i], c_type, ldc,
                 compute, algorithm);
  }
  return CUBLAS_STATUS_SUCCESS;
}

namespace {

struct Clique {
  std::unique_ptr<std::barrier<>> meeting;
  std::vector<const float*> addends;
};

std::mutex cliques_mutex;
std::deque<Clique> cliques;

}  // namespace

struct ShimRank {
  Clique* clique;
  int number;
};

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "success"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const std::scoped_lock lock(cliques_mutex);
  id->number = static_cast<int>(cliques.size());
  cliques.emplace_back();
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* rank, int ranks, ncclUniqueId id, int number) {
  shim::require(std::getenv("NCCL_P2P_DIRECT_DISABLE") != nullptr, "peers do not reach into a pool's memory");
  const std::scoped_lock lock(cliques_mutex);
  Clique& clique = cliques.at(id.number);
  if (!clique.meeting) clique.meeting = std::make_unique<std::barrier<>>(ranks);
  clique.addends.resize(ranks);
  *rank = new ShimRank{&clique, number};
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t rank) {
  delete rank;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t /*operation*/, ncclComm_t rank, cudaStream_t /*stream*/) {
  Clique& clique = *rank->clique;
  clique.addends[rank->number] = static_cast<const float*>(from);
  clique.meeting->arrive_and_wait();
  std::vector<float> sum(count);
  for (const float* addend : clique.addends) std::transform(sum.begin(), sum.end(), addend, sum.begin(), std::plus());
  clique.meeting->arrive_and_wait();
  std::ranges::copy(sum, static_cast<float*>(to));
  return ncclSuccess;
}
