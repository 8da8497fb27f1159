#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "media/recording/frames.h"
#include "prompt/processor/audio_processor.h"
#include "prompt/prompt.h"

namespace foveal {

/// The ticks of a video's timeline that lie between the request's start and end.
struct Excerpt {
  double seconds() const { return static_cast<double>(ticks) / rate; }

  std::int64_t first = 0;
  std::int64_t ticks = 0;
  double rate = 0;
};

/// How a video will be shown to the model. It follows from the timeline, so it is known before decoding.
struct VideoLayout {
  std::int64_t tokens() const { return groups * grid.area(); }

  Excerpt excerpt;
  std::vector<std::int64_t> ticks;  ///< Of the frames that are taken.
  double fps = 0;                   ///< The rate that the model takes them to have.
  Size size;                        ///< Of a frame, after resizing.
  int groups = 0;                   ///< Of frames that the tower sees together.
  Size grid;                        ///< Of each group's tokens.
  bool over_budget = false;         ///< With more tokens, it would have more frames or larger ones.
  /// For a family whose chat template knows no video: text around one placeholder, which the template gets instead.
  std::string as_text;
};

/// What a family's processor does with a video. Safe from several threads.
class VideoProcessor {
 public:
  virtual ~VideoProcessor() = default;

  /// The token that stands for a video, and then for each of its embeddings.
  virtual std::string_view placeholder() const = 0;
  /// What the chat template, or the writer of a raw prompt, puts for a video.
  virtual std::string_view marker() const = 0;
  /// Changes what the template wrote around each video's placeholder.
  virtual void edit_markers(std::vector<TokenId>& /*tokens*/) const {}

  /// `name` is for refusals.
  virtual VideoLayout lay_out(std::string_view name, Size source, const Excerpt& excerpt,
                              const ClipOptions& options) const = 0;
  virtual Image resize_frame(const Image& frame, const VideoLayout& layout) const = 0;
  /// The tokens that `append` writes besides those of the frames and the sound.
  virtual int text_tokens(const VideoLayout& layout, bool has_sound) const = 0;
  /// Takes the place of the video's placeholder. `sound` is null unless the model hears and the video has some.
  virtual void append(const VideoLayout& layout, const Frames& frames, Sound* sound, Prompt& prompt) const = 0;
};

}  // namespace foveal
