#pragma once

#include "backend/backend.h"
#include "platform/thread_pool.h"

namespace foveal {

/// What the backends whose tensors lie in ordinary memory share: threads, moving rows about, and routing.
class HostBackend : public Backend {
 public:
  explicit HostBackend(int threads) : pool_(threads) {}

  Memory allocate(std::size_t bytes) final;
  std::unique_ptr<Table> make_table(HostTensor rows) final;
  void upload(std::span<const float> from, Tensor to) final;
  void download(Tensor from, std::span<float> to) final;
  void copy(Tensor from, Tensor to) final;
  void add(Tensor addend, Tensor sum) final;
  void gather_rows(Tensor from, std::span<const int> rows, Tensor to) final;
  void embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) final;
  void unfold(Tensor plane, const Windows& windows, Tensor out) final;
  void route(Tensor logits, bool rescale, const Routing& out) final;

 protected:
  ThreadPool& pool() { return pool_; }
  int threads() const { return pool_.size(); }

  /// Calls `work(row)` for every row, in tasks large enough to be worth a thread.
  template <class Work>
  void for_rows(int rows, const Work& work) {
    constexpr int kRowsPerTask = 16;
    pool_.run((rows + kRowsPerTask - 1) / kRowsPerTask, [&](int task, int /*thread*/) {
      for (int row = task * kRowsPerTask; row < rows && row < (task + 1) * kRowsPerTask; ++row) work(row);
    });
  }

 private:
  ThreadPool pool_;
};

}  // namespace foveal
