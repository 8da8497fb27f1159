// Qwen3-VL sees a video as pairs of frames, each like an image, after its time written out as text.

#include <cmath>

#include "base/error.h"
#include "families/qwen3_vl/processor/frame_groups.h"
#include "families/qwen3_vl/processor/processor.h"

namespace foveal::qwen3_vl {
namespace {

class Qwen3VlVideo final : public FrameGroups {
 public:
  Qwen3VlVideo(const Settings& processor, const Settings& tower, const Tokenizer& tokenizer)
      : FrameGroups(processor, tower),
        pixels_(PixelRange::read(processor)),
        tokenizer_(tokenizer),
        start_(tokenizer.added("<|vision_start|>")),
        placeholder_(tokenizer.added(placeholder())),
        end_(tokenizer.added("<|vision_end|>")) {}

  /// Each pair has markers of its own. The models shipped without the outer ones, which transformers keeps since 5.10.
  void edit_markers(std::vector<TokenId>& tokens) const override {
    std::vector<TokenId> kept;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool marked =
          i + 2 < tokens.size() && tokens[i] == start_ && tokens[i + 1] == placeholder_ && tokens[i + 2] == end_;
      kept.push_back(marked ? placeholder_ : tokens[i]);
      if (marked) i += 2;
    }
    tokens = std::move(kept);
  }

  int text_tokens(const VideoLayout& layout, bool /*has_sound*/) const override {
    int count = 0;
    for (int group = 0; group < layout.groups; ++group) count += static_cast<int>(timestamp(layout, group).size()) + 2;
    return count;
  }

  void append(const VideoLayout& layout, const Frames& frames, Sound* /*sound*/, Prompt& prompt) const override {
    for (int group = 0; group < layout.groups; ++group) {
      for (const TokenId token : timestamp(layout, group)) prompt.append_text(token);
      prompt.append_text(start_);
      prompt.append_picture(cutter(frames, group), placeholder_, layout.grid);
      prompt.append_text(end_);
    }
  }

 private:
  /// From the first to the last, with ties rounded to the even number.
  std::vector<std::int64_t> spread(std::int64_t ticks, int frames) const override {
    const double step = static_cast<double>(ticks - 1) / std::max(frames - 1, 1);
    std::vector<std::int64_t> taken(frames);
    for (int i = 0; i < frames; ++i) taken[i] = std::llrint(i * step);
    return taken;
  }

  /// The range of pixels is for the whole video.
  Size grid_for(Size source, int frames) const override {
    const double unit = patcher().unit();
    if (const double scale = unit / std::min(source.width, source.height); scale > 1) {
      source = {static_cast<int>(source.width * scale), static_cast<int>(source.height * scale)};
    }
    return patcher().fitted_grid(source, pixels_, frames);
  }

  std::vector<TokenId> timestamp(const VideoLayout& layout, int group) const {
    const auto time_of = [&](std::size_t frame) {
      return static_cast<double>(layout.ticks[std::min(frame, layout.ticks.size() - 1)]) / layout.excerpt.rate;
    };
    const int per_group = patcher().group_frames();
    const double middle = (time_of(group * per_group) + time_of((group + 1) * per_group - 1)) / 2;
    return tokenizer_.encode(fmt::format("<{:.1f} seconds>", middle));
  }

  PixelRange pixels_;
  const Tokenizer& tokenizer_;
  TokenId start_;
  TokenId placeholder_;
  TokenId end_;
};

}  // namespace

std::unique_ptr<VideoProcessor> load_video(const ModelFiles& files, const Settings& config,
                                           const Tokenizer& tokenizer) {
  // The defaults of transformers' Qwen3VLVideoProcessor.
  const Settings processor = read_video_settings(files).with_defaults(
      R"({"size": {"shortest_edge": 131072, "longest_edge": 786432}, "image_mean": 0.5, "image_std": 0.5})");
  return std::make_unique<Qwen3VlVideo>(processor, config.section("vision_config"), tokenizer);
}

}  // namespace foveal::qwen3_vl
