#include "foveal/positions.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "prompt/mrope.h"
#include "runtime/model_level/checks.h"

namespace foveal {
namespace {

/// Finds the text, the pictures and the clips in a processor's finished prompt, and has each placed.
class PositionWalk {
 public:
  PositionWalk(std::span<const TokenId> tokens, const Placeholders& marks) : tokens_(tokens), marks_(marks) {}

  std::vector<Position> over(const MediaGrids& grids) {
    std::size_t images = 0;
    std::size_t videos = 0;
    for (append_text(); !rest().empty(); append_text()) {
      if (rest().front() == marks_.image && images < grids.images.size()) {
        append_pictures(grids.images[images++], marks_.image, "image_grids");
      } else if (rest().front() == marks_.image || videos == grids.videos.size()) {
        refuse("tokens has a placeholder at {}, for which image_grids and video_grids have no grid", here());
      } else if (marks_.positions_per_second == 0) {
        append_pictures(grids.videos[videos++], marks_.video, "video_grids");
      } else {
        append_timed(grids.videos[videos], grids.seconds_per_frame[videos]);
        ++videos;
      }
    }
    if (images < grids.images.size() || videos < grids.videos.size()) {
      refuse("image_grids and video_grids have more grids than tokens has placeholders for");
    }
    return std::move(placed_.positions);
  }

 private:
  std::size_t here() const { return placed_.positions.size(); }
  std::span<const TokenId> rest() const { return tokens_.subspan(here()); }

  /// The placeholders of frames and sound that come next, in any order.
  std::span<const TokenId> clip() const {
    const auto is_clip = [&](TokenId token) { return token == marks_.video || token == marks_.audio; };
    return {rest().begin(), std::ranges::find_if_not(rest(), is_clip)};
  }

  /// Sound without frames is placed as text is.
  void append_text() {
    while (!rest().empty() && rest().front() != marks_.image) {
      const std::span<const TokenId> run = clip();
      if (std::ranges::find(run, marks_.video) != run.end()) return;
      placed_.place_in_line(std::max<int>(1, run.size()));
    }
  }

  void append_pictures(PatchGrid grid, TokenId placeholder, const char* name) {
    const Size size = tokens_of(grid, marks_.merge, name);
    for (int frame = 0; frame < grid.frames; ++frame) {
      append_text();
      const auto run = std::ranges::find_if(rest(), [&](TokenId token) { return token != placeholder; });
      if (run - rest().begin() < size.area()) refuse_count(name, size.area(), run - rest().begin());
      placed_.place_picture(size);
    }
  }

  void append_timed(PatchGrid grid, double seconds) {
    const Size size = tokens_of(grid, marks_.merge, "video_grids");
    const std::span<const TokenId> run = clip();
    if (const auto found = std::ranges::count(run, marks_.video); found != grid.frames * size.area()) {
      refuse_count("video_grids", grid.frames * size.area(), found);
    }
    placed_.place_clip({size, seconds, marks_.positions_per_second, marks_.audio}, run);
  }

  [[noreturn]] void refuse_count(const char* name, std::int64_t wanted, std::int64_t found) const {
    refuse("{} calls for {} placeholders at token {}, but tokens has {} there", name, wanted, here(), found);
  }

  std::span<const TokenId> tokens_;
  Placeholders marks_;
  MropePositions placed_;
};

}  // namespace

std::vector<float> mrope_positions(std::span<const TokenId> tokens, const Placeholders& placeholders,
                                   const MediaGrids& grids) {
  check_ids("tokens", tokens, std::numeric_limits<int>::max());
  if (placeholders.merge < 1) refuse("merge is {}, but must be 1 or more", placeholders.merge);
  const auto is_time = [](double seconds) { return std::isfinite(seconds) && seconds >= 0; };
  if (placeholders.positions_per_second != 0 && (grids.seconds_per_frame.size() != grids.videos.size() ||
                                                 !std::ranges::all_of(grids.seconds_per_frame, is_time))) {
    refuse("seconds_per_frame must have a time for each of the {} videos", grids.videos.size());
  }
  const std::vector<Position> positions = PositionWalk(tokens, placeholders).over(grids);
  std::vector<float> axes;
  axes.reserve(3 * positions.size());
  for (const auto axis : {&Position::time, &Position::row, &Position::column}) {
    for (const Position& position : positions) axes.push_back(position.*axis);
  }
  return axes;
}

}  // namespace foveal
