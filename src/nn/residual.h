#pragma once

#include <utility>

#include "nn/step.h"

namespace foveal {

/// One rank's share of a sum. Only a `Residual` can read it, so a forgotten all-reduce does not compile.
class [[nodiscard]] Partial {
 public:
  explicit Partial(Tensor share) : share_(share) {}

 private:
  friend class Residual;
  Tensor share_;
};

/// The residual stream. An addition waits for the next norm, which does both in one pass.
class Residual {
 public:
  explicit Residual(Tensor stream) : stream_(stream) {}

  void operator+=(Partial partial) {
    invariant(!pending_);
    pending_ = partial.share_;
  }

  /// The stream, and the reduced addend that the caller must now add to it. That is null if nothing waits.
  std::pair<Tensor, Tensor> take_terms(Step& s) {
    if (pending_) s.ranks.all_reduce(pending_);
    return {stream_, std::exchange(pending_, {})};
  }

  /// The stream with everything added.
  Tensor settle(Step& s) {
    if (const Tensor addend = take_terms(s).second) s.backend.add(addend, stream_);
    return stream_;
  }

  /// A stream of only these rows.
  Residual select_rows(Step& s, std::span<const int> rows) {
    const Tensor selected = s.arena.take(static_cast<int>(rows.size()), stream_.columns);
    s.backend.gather_rows(settle(s), rows, selected);
    return Residual(selected);
  }

 private:
  Tensor stream_;
  Tensor pending_;
};

}  // namespace foveal
