// Omni sees a video as pairs of frames whose positions tell their time. Its sound goes between them, by time too.

#include <algorithm>
#include <cmath>

#include "families/qwen3_omni/processor/processor.h"
#include "families/qwen3_vl/processor/frame_groups.h"
#include "families/qwen3_vl/processor/processor.h"

namespace foveal::qwen3_omni {
namespace {

// For each frame, whatever the processor's file says.
constexpr int kLeastFrameTokens = 128;
constexpr int kMostFrameTokens = 768;

class OmniVideo final : public qwen3_vl::FrameGroups {
 public:
  OmniVideo(const Settings& processor, const Settings& thinker, const Tokenizer& tokenizer)
      : FrameGroups(processor, thinker.section("vision_config")),
        positions_per_second_(thinker.get<double>("position_id_per_seconds")),
        placeholder_(tokenizer.added(placeholder())),
        sound_(tokenizer.added("<|audio_pad|>")),
        sound_start_(tokenizer.added("<|audio_start|>")),
        sound_end_(tokenizer.added("<|audio_end|>")) {}

  int text_tokens(const VideoLayout& /*layout*/, bool has_sound) const override { return has_sound ? 2 : 0; }

  /// The reference orders the tokens in float64, and places them in float32.
  void append(const VideoLayout& layout, const Frames& frames, Sound* sound, Prompt& prompt) const override {
    if (sound != nullptr) prompt.append_text(sound_start_);
    const double group_seconds = patcher().group_frames() / layout.fps;
    const std::size_t first = prompt.tokens.size();
    for (int group = 0; group < layout.groups; ++group) {
      const double due = std::ceil(group * group_seconds * positions_per_second_);
      if (sound != nullptr) sound->append_until(static_cast<int>(std::min<double>(due, sound->tokens())), prompt);
      prompt.extend_span(prompt.open_span(cutter(frames, group)), placeholder_, static_cast<int>(layout.grid.area()));
    }
    if (sound != nullptr) sound->append_until(sound->tokens(), prompt);
    prompt.place_clip({layout.grid, group_seconds, positions_per_second_, sound_},
                      std::span(prompt.tokens).subspan(first));
    if (sound != nullptr) prompt.append_text(sound_end_);
  }

 private:
  /// Whole groups at even steps from the start, unless every frame can be taken.
  std::vector<std::int64_t> spread(std::int64_t ticks, int frames) const override {
    if (frames < ticks && frames > patcher().group_frames()) frames -= frames % patcher().group_frames();
    const double step = static_cast<double>(ticks) / frames;
    std::vector<std::int64_t> taken(frames);
    for (int i = 0; i < frames; ++i)
      taken[i] = std::min(ticks - 1, static_cast<std::int64_t>(static_cast<float>(i * step)));
    return taken;
  }

  Size grid_for(Size source, int /*frames*/) const override {
    const double token_pixels = patcher().unit() * patcher().unit();
    return patcher().fitted_grid(source, {kLeastFrameTokens * token_pixels, kMostFrameTokens * token_pixels});
  }

  double positions_per_second_;
  TokenId placeholder_;
  TokenId sound_;
  TokenId sound_start_;
  TokenId sound_end_;
};

}  // namespace

std::unique_ptr<VideoProcessor> load_video(const ModelFiles& files, const Architecture& architecture,
                                           const Tokenizer& tokenizer) {
  return std::make_unique<OmniVideo>(qwen3_vl::with_image_defaults(read_video_settings(files)), architecture.config,
                                     tokenizer);
}

}  // namespace foveal::qwen3_omni
