#include <nccl.h>

#include <cstdlib>
#include <cstring>

#include "backend/cuda/cuda_backend.h"
#include "parallel/communicator.h"

namespace foveal::cuda {
namespace {

/// Among threads, NCCL would let a GPU write straight into another's tensors, but memory from a pool is closed to
/// peers. It is set as the module loads, since the ranks' threads will be reading the environment.
[[gnu::constructor]] void keep_peers_out() { setenv("NCCL_P2P_DIRECT_DISABLE", "1", 1); }

void check_nccl(ncclResult_t result) {
  if (result != ncclSuccess) fail("NCCL failed: {}; NCCL_DEBUG=WARN says more", ncclGetErrorString(result));
}

/// Tensors go from GPU to GPU, and everything else through the hosts.
class NcclRank final : public Communicator {
 public:
  NcclRank(Queue& queue, Communicator& hosts) : queue_(queue), hosts_(hosts) {
    ncclUniqueId id{};
    if (hosts.rank() == 0) check_nccl(ncclGetUniqueId(&id));
    std::vector<std::byte> bytes(sizeof id);
    std::memcpy(bytes.data(), &id, sizeof id);
    hosts.broadcast(bytes);
    std::memcpy(&id, bytes.data(), sizeof id);
    stream_ = queue.flush();  // Also selects the device.
    check_nccl(ncclCommInitRank(&ranks_, hosts.size(), id, hosts.rank()));
  }
  NcclRank(const NcclRank&) = delete;
  NcclRank& operator=(const NcclRank&) = delete;
  /// Every rank has queued the sums that this one has, and must be let finish them.
  ~NcclRank() override {
    cudaStreamSynchronize(stream_);
    ncclCommAbort(ranks_);
  }

  int rank() const override { return hosts_.rank(); }
  int size() const override { return hosts_.size(); }
  void broadcast(std::vector<std::byte>& bytes) override { hosts_.broadcast(bytes); }
  void abandon() override { hosts_.abandon(); }

  void all_reduce(Tensor values) override {
    invariant(values.stride == values.columns);
    queue_.flush();
    // NCCL would wait for ever for a rank that has failed. The hosts' meeting does not, and it waits for no GPU.
    std::vector<std::byte> nothing;
    hosts_.broadcast(nothing);
    if (values.size() == 0) return;
    check_nccl(ncclAllReduce(values.data, values.data, values.size(), ncclFloat32, ncclSum, ranks_, stream_));
  }

  /// NCCL gathers only equal shares, so each rank clears the others' columns for a sum.
  void all_gather(Tensor whole, int first_column, int columns) override {
    const int end = first_column + columns;
    queue_.add(CopyRows{.to = view_of(whole.slice_columns(0, first_column))});
    queue_.add(CopyRows{.to = view_of(whole.slice_columns(end, whole.columns - end))});
    all_reduce(whole);
  }

 private:
  Queue& queue_;
  Communicator& hosts_;
  cudaStream_t stream_ = nullptr;
  ncclComm_t ranks_ = nullptr;
};

}  // namespace

extern "C" Communicator* foveal_join_nccl(Backend& backend, Communicator& hosts) {
  return new NcclRank(static_cast<CudaBackend&>(backend).queue(), hosts);
}

}  // namespace foveal::cuda
