#pragma once

#include "base/model_files.h"
#include "families/qwen3_vl/processor/patcher.h"
#include "prompt/processor/audio_processor.h"

namespace foveal {

/// The ticks of a video's timeline that lie between --start and --end.
struct Excerpt {
  std::int64_t first = 0;
  std::int64_t ticks = 0;
  double rate = 0;

  double seconds() const { return static_cast<double>(ticks) / rate; }
};

/// How a video will be shown to the model. It follows from the timeline, so it is known before decoding.
struct VideoLayout {
  Excerpt excerpt;
  std::vector<std::int64_t> ticks;  ///< Of the frames that are taken.
  double fps = 0;                   ///< The rate that the model takes them to have.
  int groups = 0;
  Size grid;                 ///< Of each group's tokens.
  bool over_budget = false;  ///< With more tokens, it would have more frames or larger ones.

  std::int64_t tokens() const { return groups * grid.area(); }
};

/// What the processor of a family of Qwen3 does with a video. Safe from several threads.
class VideoFamily {
 public:
  static constexpr std::string_view kPlaceholder = "<|video_pad|>";
  static constexpr std::string_view kMarker = "<|vision_start|><|video_pad|><|vision_end|>";

  virtual ~VideoFamily() = default;

  const Qwen3Patcher& patcher() const { return patcher_; }

  /// `name` is for refusals.
  VideoLayout lay_out(std::string_view name, Size source, const Excerpt& excerpt, const ClipOptions& options) const;

  /// Changes what the template wrote around each video's placeholder.
  virtual void edit_markers(std::vector<TokenId>& /*tokens*/) const {}

  /// The tokens that `append` writes besides those of the frames and the sound.
  virtual int text_tokens(const VideoLayout& layout, bool has_sound) const = 0;

  /// Takes the place of the video's placeholder. `sound` is null unless the model hears and the video has some.
  virtual void append(const VideoLayout& layout, const Frames& frames, Sound* sound, Prompt& prompt) const = 0;

 protected:
  VideoFamily(const Settings& processor, const Settings& tower);

  /// Which of so many ticks are taken, when `frames` of them may be.
  virtual std::vector<std::int64_t> spread(std::int64_t ticks, int frames) const = 0;
  /// The reference's grid for so many frames.
  virtual Size grid_for(Size source, int frames) const = 0;

  Cutter cutter(const Frames& frames, int group) const;

 private:
  Qwen3Patcher patcher_;
  double usual_fps_;
  int least_frames_;
  int most_frames_;
};

/// `model` is config.json, or the section of it that has `vision_config`. The tokenizer must outlive the result.
std::unique_ptr<VideoFamily> load_qwen3_vl_video(const ModelFiles& files, const Settings& model,
                                                 const Tokenizer& tokenizer);
std::unique_ptr<VideoFamily> load_omni_video(const ModelFiles& files, const Settings& model,
                                             const Tokenizer& tokenizer);

}  // namespace foveal
