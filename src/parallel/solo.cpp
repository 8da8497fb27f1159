#include "parallel/solo.h"

namespace foveal {
namespace {

/// One rank's share is the whole, so nothing moves.
class Solo final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void all_reduce(Tensor /*values*/) override {}
  void all_gather(Tensor whole, int first_column, int columns) override {
    invariant(first_column == 0 && columns == whole.columns);
  }
  void broadcast(std::vector<std::byte>& /*bytes*/) override {}
  void abandon() override {}
};

}  // namespace

Communicator& solo() {
  static Solo alone;
  return alone;
}

}  // namespace foveal
