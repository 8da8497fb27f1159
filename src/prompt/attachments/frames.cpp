#include "base/error.h"
#include "media/decode.h"
#include "media/decoder_memory.h"
#include "prompt/checks.h"

namespace foveal {
namespace {

/// Its sender has done the sampling, so every frame is taken if the limits allow.
VideoLayout lay_out_frames(const Media& video, Size size, const Attaching& to) {
  constexpr double kAgainstRounding = 1 + 1e-9;
  ClipOptions options = to.request.clips;
  const double rate = options.fps.value_or(video.frame_rate);
  if (!(rate >= 1e-3 && rate <= 1e6)) refuse("{} has {} frames a second; give from 0.001 to 1000000", video.name, rate);
  options.fps = rate * kAgainstRounding;
  return to.processor.video->lay_out(video.name, size, excerpt_of(std::ssize(video.frames), rate, video.name, options),
                                     options);
}

class FramesAttachment final : public Attachment {
 public:
  FramesAttachment(const Media& video, const Attaching& to)
      : video_(video),
        processor_(*to.processor.video),
        report_(to.report),
        size_(measure_image(video.frames.front())),
        layout_(lay_out_frames(video, size_, to)) {
    for (const Media& frame : video.frames) check_source_pixels(frame.name, measure_image(frame), to.request);
  }

  MediaKind kind() const override { return MediaKind::kVideo; }
  std::string as_text() const override { return layout_.as_text; }
  TokenCounts tokens() const override {
    return {.text = processor_.text_tokens(layout_, /*has_sound=*/false), .video = layout_.tokens()};
  }

  void append_to(Prompt& prompt) override {
    Frames frames;
    for (const std::int64_t tick : layout_.ticks) {
      const Media& frame = video_.frames[tick];
      const DecoderMemory memory(4 * measure_image(frame).area(), report_);
      frames.push_back(std::make_shared<const Image>(processor_.resize_frame(decode_image(frame, report_), layout_)));
      report_.progress(static_cast<double>(frames.size()) / static_cast<double>(layout_.ticks.size()));
    }
    processor_.append(layout_, frames, nullptr, prompt);
    prompt.media.push_back({name_of(kind()), size_.width, size_.height, layout_.size.width, layout_.size.height,
                            static_cast<int>(layout_.tokens()), static_cast<int>(frames.size()),
                            layout_.excerpt.seconds()});
    report_.notices.push_back(describe_sampling(layout_, video_.name));
  }

 private:
  const Media& video_;
  const VideoProcessor& processor_;
  DecodeReport report_;
  Size size_;  ///< Of the first frame, whose shape the others are given.
  VideoLayout layout_;
};

}  // namespace

std::unique_ptr<Attachment> attach_frames(const Media& video, const Attaching& to) {
  if (!to.processor.video) refuse_kind(MediaKind::kVideo, video.name, to.processor);
  if (!to.request.clips.video) refuse("{} has only frames, so `video=false` leaves nothing of it", video.name);
  return std::make_unique<FramesAttachment>(video, to);
}

}  // namespace foveal
