#pragma once

#include "families/qwen3_vl/processor/patcher.h"
#include "prompt/processor/video_processor.h"

namespace foveal::qwen3_vl {

/// What the video processors of Qwen3-VL and Omni have in common: frames are taken at a rate, and the tower sees them
/// in pairs, all at one size.
class FrameGroups : public VideoProcessor {
 public:
  std::string_view placeholder() const final { return "<|video_pad|>"; }
  std::string_view marker() const final { return "<|vision_start|><|video_pad|><|vision_end|>"; }

  VideoLayout lay_out(std::string_view name, Size source, const Excerpt& excerpt,
                      const ClipOptions& options) const final;
  Image resize_frame(const Image& frame, const VideoLayout& layout) const final {
    return patcher_.resize_to(frame, layout.size);
  }

 protected:
  FrameGroups(const Settings& processor, const Settings& tower);

  /// Which of so many ticks are taken, when `frames` of them may be.
  virtual std::vector<std::int64_t> spread(std::int64_t ticks, int frames) const = 0;
  /// The reference's grid for so many frames.
  virtual Size grid_for(Size source, int frames) const = 0;

  const Qwen3Patcher& patcher() const { return patcher_; }
  Cutter cutter(const Frames& frames, int group) const;

 private:
  Qwen3Patcher patcher_;
  double usual_fps_;
  int least_frames_;
  int most_frames_;
};

}  // namespace foveal::qwen3_vl
