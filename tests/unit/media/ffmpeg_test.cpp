#include "media/recording/ffmpeg.h"

#include <gtest/gtest.h>

namespace foveal {
namespace {

TEST(FfmpegLog, PassesOverWhatVersion8SaysOfIntactOpus) {
  const std::string alarm = "[opus @ 0x5581] [error] Error parsing Opus packet header.\n";
  EXPECT_EQ(FfmpegLog(alarm + alarm).first_error(), "");
  EXPECT_EQ(FfmpegLog(alarm + "[vp9 @ 0x5582] [error] Invalid frame marker\n").first_error(), "Invalid frame marker");
}

}  // namespace
}  // namespace foveal
