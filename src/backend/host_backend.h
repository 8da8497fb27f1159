#pragma once

#include "backend/backend.h"

namespace foveal {

/// What the backends whose tensors lie in ordinary memory share: threads, moving rows about, and routing.
class HostBackend : public Backend {
 public:
  explicit HostBackend(int threads, std::vector<Core> cores = {}) : pool_(threads, std::move(cores)) {}

  ThreadPool& pool() final { return pool_; }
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
  int threads() const { return pool_.size(); }
  const std::vector<Core>& cores() const { return pool_.cores(); }

 private:
  ThreadPool pool_;
};

}  // namespace foveal
