// libfoveal_mpi.so. When a process ends without finalising, mpirun ends the others, which is how failures spread.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "parallel/communicator.h"

namespace foveal {
namespace {

class MpiRank final : public Communicator {
 public:
  MpiRank() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiRank(const MpiRank&) = delete;
  MpiRank& operator=(const MpiRank&) = delete;
  ~MpiRank() override {
    if (!abandoned_) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  /// MPI's own reduction adds in an order of its choosing. Here each rank sums one piece, and gives that to all.
  void all_reduce(Tensor values) override {
    const int piece = static_cast<int>((values.size() + size_ - 1) / size_);
    sent_.resize(std::size_t{1} * piece * size_);
    received_.resize(sent_.size());
    pack(values, sent_.data());
    MPI_Alltoall(sent_.data(), piece, MPI_FLOAT, received_.data(), piece, MPI_FLOAT, MPI_COMM_WORLD);
    float* sum = received_.data();
    for (std::size_t rank = 1; rank < static_cast<std::size_t>(size_); ++rank) {
      std::transform(sum, sum + piece, sum + rank * piece, sum, std::plus());
    }
    MPI_Allgather(sum, piece, MPI_FLOAT, sent_.data(), piece, MPI_FLOAT, MPI_COMM_WORLD);
    unpack(sent_.data(), values);
  }

  void all_gather(Tensor whole, int first_column, int columns) override {
    for (int rank = 0; rank < size_; ++rank) {
      int place[] = {first_column, columns};
      MPI_Bcast(place, 2, MPI_INT, rank, MPI_COMM_WORLD);
      const Tensor part{whole.data + place[0], whole.rows, place[1], whole.stride};
      sent_.resize(part.size());
      if (rank == rank_) pack(part, sent_.data());
      MPI_Bcast(sent_.data(), static_cast<int>(sent_.size()), MPI_FLOAT, rank, MPI_COMM_WORLD);
      unpack(sent_.data(), part);
    }
  }

  void broadcast(std::vector<std::byte>& bytes) override {
    std::uint64_t length = bytes.size();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(&length, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD, &request);
    wait_idly(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    bytes.resize(length);
    constexpr std::uint64_t kMostAtOnce = 1 << 30;
    for (std::uint64_t done = 0; done < length; done += kMostAtOnce) {
      MPI_Bcast(&bytes[done], static_cast<int>(std::min(kMostAtOnce, length - done)), MPI_BYTE, 0, MPI_COMM_WORLD);
    }
  }

  void abandon() override { abandoned_ = true; }

 private:
  /// MPI's waits spin, and the next request may be hours away.
  static void wait_idly(MPI_Request request) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      if (std::chrono::steady_clock::now() - start > 20ms) std::this_thread::sleep_for(1ms);
    }
  }

  static void pack(Tensor from, float* to) {
    for (int row = 0; row < from.rows; ++row) to = std::copy_n(from.row(row), from.columns, to);
  }

  static void unpack(const float* from, Tensor to) {
    for (int row = 0; row < to.rows; ++row, from += to.columns) std::copy_n(from, to.columns, to.row(row));
  }

  int rank_ = 0;
  int size_ = 1;
  bool abandoned_ = false;
  std::vector<float> sent_;
  std::vector<float> received_;
};

}  // namespace
}  // namespace foveal

extern "C" __attribute__((visibility("default"))) foveal::Communicator* foveal_join_mpi() {
  return new foveal::MpiRank();
}
