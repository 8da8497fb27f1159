#include <gmock/gmock.h>

#include "backend/each_backend.h"

namespace foveal {
namespace {

using testing::ElementsAre;
using MoveRows = EachBackend;

TEST_P(MoveRows, EmbedsGathersAddsAndCopies) {
  const auto tested = backend();
  const auto table = tested->make_table(HostTensor::from_floats({1, 2, 3, 4, 5, 6}, 3));
  Rows embedded(2, 2);
  Rows gathered(3, 2);
  tested->embed(*table, std::vector{2, 0}, embedded.tensor());
  tested->gather_rows(embedded.tensor(), std::vector{1, 1, 0}, gathered.tensor());
  EXPECT_THAT(gathered.values(), ElementsAre(1, 2, 1, 2, 5, 6));
  tested->add(embedded.tensor(), gathered.tensor().slice_rows(1, 2));
  tested->copy(embedded.tensor().slice_columns(1, 1), gathered.tensor().slice_rows(0, 2).slice_columns(0, 1));
  EXPECT_THAT(gathered.values(), ElementsAre(6, 2, 2, 8, 6, 8));
}

TEST_P(MoveRows, UnfoldsPaddedWindows) {
  const Windows windows{.down = {7, 3, 2, 1}, .across = {6, 2, 1, 1}};
  const auto run = [&](Backend& on) {
    Rows plane = Rows::random(42, 5, 1);
    Rows out(windows.down.places() * windows.across.places(), 30);
    on.unfold(plane.tensor(), windows, out.tensor());
    return out.values();
  };
  EXPECT_EQ(run(*backend()), run(reference));
}

FOVEAL_ON_EACH_BACKEND(MoveRows);

}  // namespace
}  // namespace foveal
