#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/attention.h"
#include "backend/delta_net.h"
#include "backend/matrix.h"
#include "base/host_tensor.h"
#include "base/tensor.h"
#include "foveal/profile.h"
#include "platform/memory.h"
#include "platform/thread_pool.h"

namespace foveal {

/// An embedding table that a backend holds.
struct Table {
  virtual ~Table() = default;
};

/// `gain` and `bias` are one row each. RMSNorm has no bias.
struct NormWeights {
  Tensor gain;
  Tensor bias;
  float epsilon = 0;
};

/// Each row's experts, likeliest first, and what their outputs are multiplied by.
struct Routing {
  Tensor experts;  ///< Their numbers.
  Tensor weights;
};

/// A convolution's windows on a plane that has a row of channels for each point. Points lie column after column.
struct Windows {
  struct Axis {
    int points = 0;
    int window = 1;
    int stride = 1;
    int padding = 0;

    int places() const { return (points + 2 * padding - window) / stride + 1; }
  };

  Axis down;
  Axis across;
};

/// The layout of a backend's packed matrices, for a cache of them. A later version replaces an earlier one.
struct Packing {
  std::string name;
  int version = 0;
};

/// Where a model's arithmetic runs. On the host, each row of a result depends only on that row's inputs, bit for bit:
/// never on the other rows, their number or the number of threads. One caller at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The host's threads, which the caller may also use between operations.
  virtual ThreadPool& pool() = 0;

  virtual Memory allocate(std::size_t bytes) = 0;

  /// A matrix of the source's shape, each of whose experts must then be filled, in any order.
  virtual std::unique_ptr<Matrix> reserve(const MatrixSource& source) = 0;
  virtual void fill(Matrix& matrix, int expert, const MatrixSource& source) = 0;

  std::unique_ptr<Matrix> pack(const MatrixSource& source) {
    std::unique_ptr<Matrix> matrix = reserve(source);
    for (int expert = 0; expert < source.experts; ++expert) fill(*matrix, expert, source.expert(expert));
    return matrix;
  }

  virtual std::unique_ptr<Table> make_table(HostTensor rows) = 0;
  virtual std::unique_ptr<KvCache> make_kv_cache(const KvShape& shape) = 0;
  /// For one sequence in one layer, whose rows take the slots in order, and attend without a mask once all are written.
  /// Below full precision it may round more, and the keys of `kTowerRowUnit` rows may then be rounded together.
  virtual std::unique_ptr<KvCache> make_tower_cache(const KvShape& shape) { return make_kv_cache(shape); }

  /// Empty if packed matrices are not worth keeping.
  virtual std::optional<Packing> packing() const { return {}; }
  /// The matrix whose `packed()` bytes start at `packed`. It reads none of them yet.
  virtual std::unique_ptr<Matrix> restore(const MatrixSource& /*source*/,
                                          const std::shared_ptr<const std::byte>& /*packed*/) {
    return nullptr;
  }
  /// May move a restored matrix into memory that lies nearer to the threads that will read it.
  virtual void bring_near(Matrix& /*matrix*/) {}

  /// The operations so far, if the backend times them, and the machine's limits, measured now.
  virtual Profile profile() const { return {}; }

  /// Returns once the work so far is done, as `download` also does.
  virtual void wait() {}
  /// Throws the cause if the device can do no more work. Safe from any thread.
  virtual void check_health() const {}

  virtual void upload(std::span<const float> from, Tensor to) = 0;
  virtual void download(Tensor from, std::span<float> to) = 0;
  virtual void copy(Tensor from, Tensor to) = 0;
  virtual void add(Tensor addend, Tensor sum) = 0;
  virtual void gather_rows(Tensor from, std::span<const int> rows, Tensor to) = 0;
  virtual void embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) = 0;
  /// Gives each window a row, ordered as a convolution's weights are: by channel, then down, then across.
  virtual void unfold(Tensor plane, const Windows& windows, Tensor out) = 0;

  /// out = activation(x Wᵀ + bias)
  virtual void matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) = 0;
  /// out = silu(x Gᵀ) * x Uᵀ
  virtual void gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) = 0;

  /// Keeps the top of each row's softmax. With `rescale`, what is kept sums to one.
  virtual void route(Tensor logits, bool rescale, const Routing& out) = 0;
  /// out = the weighted sum, over a row's experts, of (silu(x Gᵀ) * x Uᵀ) Dᵀ
  virtual void mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                           Tensor out) = 0;

  /// x += addend, unless that is null; then out = norm(x).
  virtual void add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) = 0;
  virtual void add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) = 0;

  /// Normalises and rotates each query and key head. Queries go to `queries`, keys and values into the cache.
  virtual void norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) = 0;
  /// Scaled dot-product attention over the cache. Neighbouring query heads share a KV head.
  virtual void attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) = 0;

  // Only the backends on the host have the rest. A model that needs them is refused on any other, before it loads.
  /// x *= sigmoid(gates). `gates` has a column for each of x's, or one for them all.
  virtual void gate_by_sigmoid(Tensor /*gates*/, Tensor /*x*/) { invariant(false); }
  /// `states` has a row for each slot. No row's result depends on how a sequence is cut into runs and batches.
  virtual void delta_net(const DeltaNetInput& /*input*/, const DeltaNetWeights& /*weights*/, Tensor /*states*/,
                         std::span<const StateRun> /*runs*/, Tensor /*out*/) {
    invariant(false);
  }

  // In these convolutions, a row is a moment. `x` starts with the earlier rows that the first window reaches back to.
  /// The inputs of `weights` are all the channels of the first tap, then those of the next.
  virtual void convolve(Tensor /*x*/, const Matrix& /*weights*/, int /*dilation*/, Tensor /*out*/) { invariant(false); }
  /// Each channel by itself. `taps` has a row for each tap.
  virtual void convolve_depthwise(Tensor /*x*/, Tensor /*taps*/, Tensor /*bias*/, Tensor /*out*/) { invariant(false); }
  /// out = x + amplitude sin²(frequency x), with a frequency and an amplitude for each column.
  virtual void snake(Tensor /*x*/, Tensor /*frequencies*/, Tensor /*amplitudes*/, Tensor /*out*/) { invariant(false); }
};

}  // namespace foveal
