#include "backend/each_backend.h"

namespace foveal {
namespace {

using Norm = EachBackend;

TEST_P(Norm, AddsAndNormalisesAsTheReferenceDoes) {
  auto tested = backend();
  for (const auto norm : {&Backend::add_rms_norm, &Backend::add_layer_norm}) {
    for (const int width : {5, 64, 1155}) {
      for (const bool adds : {false, true}) {
        const auto run = [&](Backend& on) {
          Rows x = Rows::random(35, width, 1, 2, 3);
          Rows addend = Rows::random(35, width, 2);
          Rows gain = Rows::random(1, width, 3);
          Rows bias = Rows::random(1, width, 4);
          Rows out(35, width);
          (on.*norm)(x.tensor(), adds ? addend.tensor() : Tensor{}, {gain.tensor(), bias.tensor(), 0.1F}, out.tensor());
          return std::pair(x.values(), out.values());
        };
        const auto [stream, out] = run(*tested);
        const auto [expected_stream, expected_out] = run(reference);
        EXPECT_EQ(stream, expected_stream);
        EXPECT_LT(relative_error(out, expected_out), 1e-6) << width;
      }
    }
  }
}

FOVEAL_ON_EACH_BACKEND(Norm);

}  // namespace
}  // namespace foveal
