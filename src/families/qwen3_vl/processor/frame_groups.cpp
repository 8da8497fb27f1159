#include "families/qwen3_vl/processor/frame_groups.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace foveal::qwen3_vl {
namespace {

/// Qwen's own tools give a group of frames no fewer, so by default a long video loses frames and not more detail.
constexpr std::int64_t kLegibleTokens = 128;
constexpr int kMostSettingFrames = 1 << 20;

}  // namespace

FrameGroups::FrameGroups(const Settings& processor, const Settings& tower)
    : patcher_(processor, tower),
      usual_fps_(processor.get("fps", 2.0)),
      least_frames_(processor.count("min_frames", kMostSettingFrames, 4)),
      most_frames_(processor.count("max_frames", kMostSettingFrames, 768)) {
  if (usual_fps_ <= 0) processor.refuse_field("fps", "above 0");
}

VideoLayout FrameGroups::lay_out(std::string_view name, Size source, const Excerpt& excerpt,
                                 const ClipOptions& options) const {
  Qwen3Patcher::check_shape(name, source);
  const int per_group = patcher_.group_frames();
  const int budget = options.max_video_tokens;
  VideoLayout layout{.excerpt = excerpt, .fps = options.fps.value_or(usual_fps_)};

  const double at_that_rate = std::floor(excerpt.seconds() * layout.fps);
  int frames =
      static_cast<int>(std::min({std::max<double>(at_that_rate, least_frames_), static_cast<double>(excerpt.ticks),
                                 static_cast<double>(options.max_frames.value_or(most_frames_))}));
  if (budget > 0) {
    const bool asked_for = options.fps || options.max_frames;
    const std::int64_t group_tokens = asked_for ? 1 : std::min(kLegibleTokens, grid_for(source, per_group).area());
    const std::int64_t affordable = per_group * std::max<std::int64_t>(1, budget / group_tokens);
    layout.over_budget = frames > affordable;
    if (layout.over_budget) frames = static_cast<int>(affordable);
  }
  layout.ticks = spread(excerpt.ticks, frames);
  for (std::int64_t& tick : layout.ticks) tick += excerpt.first;
  const int taken = static_cast<int>(layout.ticks.size());
  if (frames < at_that_rate) layout.fps = taken / excerpt.seconds();

  layout.groups = ceil_div(taken, per_group);
  const Size unbounded = grid_for(source, std::max(taken, per_group));
  layout.grid = patcher_.bounded_grid(source, unbounded, budget / layout.groups);
  layout.size = patcher_.pixels_of(layout.grid);
  layout.over_budget |= layout.grid != unbounded;
  return layout;
}

Cutter FrameGroups::cutter(const Frames& frames, int group) const {
  const auto first = frames.begin() + std::ptrdiff_t{group} * patcher_.group_frames();
  return patcher_.cutter({first, first + std::min<std::ptrdiff_t>(patcher_.group_frames(), frames.end() - first)});
}

}  // namespace foveal::qwen3_vl
