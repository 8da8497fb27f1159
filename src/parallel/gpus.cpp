#include "parallel/gpus.h"

#include "backend/cuda_module.h"

namespace foveal {

std::unique_ptr<Communicator> join_gpus(Backend& backend, Communicator& hosts) {
  const auto join =
      reinterpret_cast<Communicator* (*)(Backend&, Communicator&)>(find_in_cuda_module("foveal_join_nccl"));
  if (join == nullptr) fail("several GPUs need NCCL; install it and build foveal again, or drop `tensor_parallel`");
  return std::unique_ptr<Communicator>(join(backend, hosts));
}

}  // namespace foveal
