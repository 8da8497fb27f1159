#include "media/recording/timeline.h"

#include <gmock/gmock.h>

#include <cmath>

namespace foveal {
namespace {

using testing::ElementsAre;

Timeline timeline_of(const std::vector<double>& times, const std::vector<double>& declared_rates) {
  std::vector<Timeline::Frame> frames(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) frames[i].time = times[i];
  return {frames, declared_rates};
}

std::vector<int> shown(const Timeline& timeline) {
  std::vector<int> frames(timeline.ticks());
  for (std::size_t tick = 0; tick < frames.size(); ++tick) frames[tick] = timeline.frame_at(tick);
  return frames;
}

TEST(Timeline, TimesRoundedToMillisecondsKeepTheDeclaredRate) {
  const Timeline timeline = timeline_of({0.007, 0.107, 0.040, 0.074}, {30000.0 / 1001});
  EXPECT_EQ(timeline.rate(), 30000.0 / 1001);
  EXPECT_THAT(shown(timeline), ElementsAre(0, 1, 2, 3));
}

TEST(Timeline, AFrameStaysOnTheScreenThroughAGap) {
  const Timeline timeline = timeline_of({5, 5.25, 5.5, 6.5, 6.75}, {2.5, 4});
  EXPECT_EQ(timeline.rate(), 4);
  EXPECT_THAT(shown(timeline), ElementsAre(0, 1, 2, 2, 2, 2, 3, 4));
}

TEST(Timeline, FramesWithoutTimesComeAtTheDeclaredRate) {
  const Timeline timeline = timeline_of({NAN, 0.3, NAN}, {10});
  EXPECT_FALSE(timeline.has_times());
  EXPECT_DOUBLE_EQ(timeline.seconds(), 0.3);
}

TEST(Timeline, FramesAtOneTimeAreOneTick) { EXPECT_THAT(shown(timeline_of({1, 1, 1}, {25})), ElementsAre(2)); }

}  // namespace
}  // namespace foveal
