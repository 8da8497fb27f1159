#include "base/sampling_options.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/refusal.h"

namespace foveal {
namespace {

TEST(SamplingOptions, EachNumberIsHeldToItsRange) {
  EXPECT_NO_THROW(check_sampler_ranges(neutral_sampling()));
  for_each_sampler_number([](const char* name, const auto& number) {
    Sampling sampling;
    for (const auto end : {number.range.least, number.range.most}) {
      sampling.*number.field = end;
      EXPECT_NO_THROW(check_sampler_ranges(sampling)) << name;
    }
    sampling.*number.field = number.range.least - 1;
    EXPECT_THAT([&] { check_sampler_ranges(sampling); }, Refuses(name));
  });
  EXPECT_THAT([] { check_sampler_ranges({.temperature = NAN}); }, Refuses("temperature"));
  EXPECT_THAT([] { check_sampler_ranges({.logit_bias = {{7, 101}}}); }, Refuses("logit_bias"));
}

TEST(SamplingOptions, DefaultsFillOnlyWhatIsOpen) {
  const Sampling filled = with_defaults({.temperature = 0}, {.temperature = 0.7F, .top_k = 20});
  EXPECT_EQ(filled.temperature, 0);
  EXPECT_EQ(filled.top_k, 20);
  EXPECT_EQ(filled.top_p, std::nullopt);
}

TEST(SamplingOptions, APenaltyIsNoFilter) {
  EXPECT_TRUE(has_filter({.min_p = 0}));
  EXPECT_FALSE(has_filter({.presence_penalty = 1}));
}

}  // namespace
}  // namespace foveal
