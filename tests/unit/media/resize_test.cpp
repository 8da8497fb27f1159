#include "media/resize.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace foveal {
namespace {

std::vector<int> levels_of(const Image& image) { return {image.row(0), image.row(0) + image.bytes()}; }

TEST(Resize, AFlatColourStaysFlatAtEverySize) {
  std::mt19937 random(1);
  const auto side = [&] { return static_cast<int>(1 + random() % 70); };
  for (int round = 0; round < 60; ++round) {
    Image source({side(), side()});
    const auto level = [](std::size_t i) { return std::array{255, 0, 77}[i % 3]; };
    for (std::size_t i = 0; i < source.bytes(); ++i) source.row(0)[i] = level(i);
    const Size size{side(), side()};
    const Image result = resize(source, size, static_cast<Filter>(round % 3));
    ASSERT_EQ(result.size(), size);
    for (std::size_t i = 0; i < result.bytes(); ++i) ASSERT_EQ(result.row(0)[i], level(i)) << "round " << round;
  }
}

TEST(Resize, TheSameSizeIsACopy) {
  std::mt19937 random(2);
  Image source({23, 19});
  std::generate_n(source.row(0), source.bytes(), random);
  for (const Filter filter : {Filter::kBilinear, Filter::kBicubic, Filter::kLanczos}) {
    EXPECT_EQ(levels_of(resize(source, source.size(), filter)), levels_of(source));
  }
}

TEST(Resize, ShrinkingAveragesFineStripes) {
  Image source({90, 1});
  for (std::size_t i = 0; i < source.bytes(); ++i) source.row(0)[i] = i / 3 % 2 * 200;
  EXPECT_NEAR(resize(source, {10, 1}, Filter::kBicubic).row(0)[15], 100, 1);
}

}  // namespace
}  // namespace foveal
