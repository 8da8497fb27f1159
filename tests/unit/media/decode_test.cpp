#include "media/decode.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <future>

#include "media/format.h"
#include "support/refusal.h"

namespace foveal {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Media sample(const std::string& name) { return Media::from_file(FOVEAL_TEST_DATA "/media/" + name); }

std::string pixels_of(const Media& file) {
  std::vector<std::string> notices;
  const Image image = decode_image(file, {notices});
  return {image.row(0), image.row(0) + image.bytes()};
}

auto decoding(const std::string& bytes) {
  return [=] { pixels_of({"the file", std::make_shared<const std::string>(bytes)}); };
}

TEST(Decode, LosslessFormatsGiveTheSamePixels) {
  const std::string scene = pixels_of(sample("reference/scene.png"));
  for (const std::string name : {"rgb.bmp", "lossless.webp", "rgb_16bit.png", "rgba_opaque.png", "really_png.jpg"}) {
    EXPECT_TRUE(pixels_of(sample("image/" + name)) == scene) << name;
  }
  EXPECT_TRUE(pixels_of(sample("image/rgba.png")) == pixels_of(sample("reference/scene_cutout.png")));
}

TEST(Decode, TheHeaderGivesTheUprightSize) {
  const Size upright = measure_image(sample("reference/scene.png"));
  ASSERT_NE(upright.width, upright.height);
  for (const std::string name : {"exif_3.jpg", "exif_6.jpg", "photo_rotated.heic", "rgb.bmp"}) {
    std::vector<std::string> notices;
    EXPECT_EQ(measure_image(sample("image/" + name)), upright) << name;
    EXPECT_EQ(decode_image(sample("image/" + name), {notices}).size(), upright) << name;
  }
}

TEST(Decode, ReportsProgressAndLetsOthersUseLibvipsMeanwhile) {
  const Media scene = sample("reference/scene.png");
  std::vector<std::string> notices;
  std::vector<double> shares;
  const auto on_progress = [&](double share) {
    shares.push_back(share);
    EXPECT_GT(measure_image(scene).width, 0);
  };
  decode_image(scene, {notices, on_progress});
  EXPECT_GT(shares.size(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
}

TEST(Decode, CountsTheDocumentsPages) {
  EXPECT_EQ(count_pages(sample("image/multipage.tiff")), 3);
  EXPECT_EQ(count_pages(sample("image/fax_g4.tif")), 0);
}

TEST(Decode, RefusesAPageThatATiffLacks) {
  Media file = sample("image/multipage.tiff");
  file.page = 4;
  EXPECT_THAT([&] { measure_image(file); }, Refuses("ends at page 3"));
}

TEST(Decode, ReadsATiffsPagesOnSeveralThreads) {
  Media file = sample("image/multipage.tiff");
  std::array<std::future<std::string>, 3> results;
  for (auto& result : results) {
    ++file.page;
    result = std::async(std::launch::async, pixels_of, file);
  }
  for (int page = 1; page <= 3; ++page) {
    EXPECT_TRUE(results[page - 1].get() == pixels_of(sample("reference/page_" + std::to_string(page) + ".png")));
  }
}

TEST(Decode, NamesWhatIsNoImage) {
  EXPECT_THAT(decoding(""), Refuses("the file is empty"));
  EXPECT_THAT(decoding("x"), Refuses("the file is not an image"));
  EXPECT_THAT(decoding("BMW sales figures for the first quarter"), Refuses("is not an image"));
  EXPECT_THAT(decoding("P6 1 1 255 abc"), Refuses("is not an image"));
  EXPECT_THAT(decoding("<?xml version='1.0'?><svg width='9' height='9'/>"), Refuses("is an SVG drawing"));
  EXPECT_THAT(decoding("%PDF-1.7\n"), Refuses("damaged PDF"));
  EXPECT_THAT(decoding("#EXTM3U\nclip.ts\n"), Refuses("is a playlist"));
}

TEST(Decode, TellsRecordingsFromText) {
  for (const std::string& start : {"\0\0\0\030ftypM4A \0\0\2\0isommp42"s, "RIFF\1\2\3\4WAVEfmt "s, "\xFF\xE3\x18"s}) {
    EXPECT_EQ(detect_format(start), Format::kRecording);
  }
  for (const std::string& text : {"The wide road"s, "ID3 tags"s, "\xFF\xFEH\0i\0"s, "Good morning"s}) {
    EXPECT_EQ(detect_format(text), Format::kUnknown) << text;
  }
}

TEST(Decode, RefusesAFileCutOffAnywhereInItsFirstHalf) {
  for (const std::string name :
       {"exif_6.jpg", "rgba.png", "lossy.webp", "still.gif", "rgb.bmp", "fax_g4.tif", "photo.heic", "photo.avif"}) {
    const std::string whole = *sample("image/" + name).bytes;
    for (std::size_t length = 1; length <= whole.size() / 2; length += 1 + length / 3) {
      EXPECT_THAT(decoding(whole.substr(0, length)), Refuses(length < 18 ? "the file" : "the file is a cut-off"))
          << name << " at " << length;
    }
  }
}

TEST(Decode, WorksOnSeveralThreads) {
  const Media file = sample("image/exif_6.jpg");
  std::array<std::future<std::string>, 4> results;
  for (auto& result : results) result = std::async(std::launch::async, pixels_of, file);
  for (auto& result : results) EXPECT_TRUE(result.get() == pixels_of(file));
}

TEST(MediaFromFile, ReadsAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "abc", 3), 3);
  close(ends[1]);
  EXPECT_EQ(*Media::from_file("/dev/fd/" + std::to_string(ends[0])).bytes, "abc");
  close(ends[0]);
}

TEST(MediaFromFile, RefusesAMissingFileAndAFolder) {
  EXPECT_THAT([] { sample("absent.png"); }, Refuses("absent.png"));
  EXPECT_THAT([] { sample("image"); }, Refuses("is a folder"));
}

}  // namespace
}  // namespace foveal
