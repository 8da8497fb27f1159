#pragma once

// For ranks that are threads.
// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

#include "cuda_runtime_api.h"

enum ncclResult_t { ncclSuccess };
enum ncclDataType_t { ncclFloat32 };
enum ncclRedOp_t { ncclSum };
using ncclComm_t = struct ShimRank*;
struct ncclUniqueId {
  int number;
};

const char* ncclGetErrorString(ncclResult_t result);
ncclResult_t ncclGetUniqueId(ncclUniqueId* id);
ncclResult_t ncclCommInitRank(ncclComm_t* rank, int ranks, ncclUniqueId id, int number);
ncclResult_t ncclCommAbort(ncclComm_t rank);
ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t rank, cudaStream_t stream);

// NOLINTEND(readability-identifier-naming)
