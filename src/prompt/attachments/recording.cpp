#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "prompt/attachments/listen.h"
#include "prompt/checks.h"

namespace foveal {
namespace {

class VideoAttachment final : public Attachment {
 public:
  VideoAttachment(Recording recording, VideoTrack track, const Attaching& to)
      : recording_(std::move(recording)),
        track_(std::move(track)),
        processor_(*to.processor.video),
        report_(to.report),
        timeline_(Timeline::read(recording_, track_)),
        layout_(processor_.lay_out(name(), track_.size,
                                   excerpt_of(timeline_.ticks(), timeline_.rate(), name(), to.request.clips),
                                   to.request.clips)) {
    if (track_.alternatives > 0)
      note("{} has {} video tracks; only the main one is seen", name(), track_.alternatives + 1);
    if (!recording_.sound || !to.request.clips.audio) return;
    if (!to.processor.audio) {
      if (to.processor.obstacles.contains(MediaKind::kAudio)) {
        note("the sound of {} is not heard, as {}", name(), to.processor.obstacles.at(MediaKind::kAudio));
      } else {
        note("{} has sound, which this model cannot hear; {} can", name(),
             to.processor.suggestions.at(MediaKind::kAudio).family);
      }
      return;
    }
    const double origin = timeline_.has_times() ? timeline_.frames().front().time : recording_.sound->start;
    sound_ = listen(recording_, *recording_.sound, origin, to);
    if (!sound_) note("{} has no sound in the part that is taken", name());
  }

  MediaKind kind() const override { return MediaKind::kVideo; }
  std::string as_text() const override { return layout_.as_text; }

  TokenCounts tokens() const override {
    return {.text = processor_.text_tokens(layout_, sound_.has_value()),
            .video = layout_.tokens(),
            .sound = sound_tokens()};
  }

  void append_to(Prompt& prompt) override {
    const Size size = layout_.size;
    const auto shrink = [&](const Image& frame) { return processor_.resize_frame(frame, layout_); };
    const Frames frames = read_frames(recording_, track_, timeline_, layout_.ticks, shrink, report_);
    processor_.append(layout_, frames, sound_ ? &*sound_ : nullptr, prompt);
    prompt.media.push_back({name_of(kind()), track_.size.width, track_.size.height, size.width, size.height,
                            static_cast<int>(layout_.tokens()) + sound_tokens(), static_cast<int>(frames.size()),
                            layout_.excerpt.seconds(), sound_tokens()});
    report_.notices.push_back(describe_sampling(layout_, name()));
  }

 private:
  const std::string& name() const { return recording_.name(); }
  int sound_tokens() const { return sound_ ? sound_->tokens() : 0; }

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) const {
    report_.notices.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  Recording recording_;
  VideoTrack track_;
  const VideoProcessor& processor_;
  DecodeReport report_;
  Timeline timeline_;
  VideoLayout layout_;
  std::optional<Sound> sound_;
};

class SoundAttachment final : public Attachment {
 public:
  explicit SoundAttachment(Sound sound) : sound_(std::move(sound)) {}

  MediaKind kind() const override { return MediaKind::kAudio; }
  TokenCounts tokens() const override { return {.sound = sound_.tokens()}; }

  void append_to(Prompt& prompt) override {
    sound_.append_until(sound_.tokens(), prompt);
    prompt.place_in_line(sound_.tokens());
    prompt.media.push_back({.kind = name_of(kind()),
                            .tokens = sound_.tokens(),
                            .seconds = sound_.seconds(),
                            .audio_tokens = sound_.tokens()});
  }

 private:
  Sound sound_;
};

std::unique_ptr<Attachment> attach_sound(const Recording& recording, const Attaching& to) {
  const std::string& name = recording.name();
  const ClipOptions& options = to.request.clips;
  if (!recording.sound) refuse("{} has no sound, so `video=false` leaves nothing of it; drop that option", name);
  if (!to.processor.audio) {
    refuse_kind(MediaKind::kAudio, (recording.video ? "only the sound of " : "the sound file ") + name, to.processor);
  }
  std::optional<Sound> sound = listen(recording, *recording.sound, recording.sound->start, to);
  const bool is_cut = options.start > 0 || options.end;
  if (!sound && is_cut) refuse("{} has no sound between `start` and `end`; move them", name);
  if (!sound) refuse("{} has no sound, or too little to hear; record or export it again", name);
  if (is_cut) {
    to.report.notices.push_back(
        fmt::format("{} is heard from {:.1f} to {:.1f} s", name, options.start, options.start + sound->seconds()));
  }
  return std::make_unique<SoundAttachment>(*std::move(sound));
}

}  // namespace

std::unique_ptr<Attachment> attach_samples(const Media& sound, const Attaching& to) {
  if (!to.processor.audio) refuse_kind(MediaKind::kAudio, sound.name, to.processor);
  if (const int rate = to.processor.audio->front_end.shape().rate; rate != Media::kSampleRate) {
    refuse("this model hears {} samples a second, and {} has {}", rate, sound.name, Media::kSampleRate);
  }
  if (sound.samples->empty() || !std::ranges::all_of(*sound.samples, [](float x) { return std::isfinite(x); })) {
    refuse("{} has no samples, or some that are not numbers", sound.name);
  }
  if (to.request.clips.start > 0 || to.request.clips.end)
    refuse("`start` and `end` are for files; give only those samples of {} that are to be heard", sound.name);
  const double seconds = static_cast<double>(sound.samples->size()) / Media::kSampleRate;
  check_room({.sound = to.sound_tokens + std::llround(seconds * to.processor.audio->tokens_per_second())}, to.context);
  return std::make_unique<SoundAttachment>(Sound(*to.processor.audio, *sound.samples));
}

std::unique_ptr<Attachment> attach_recording(const Media& file, const Attaching& to) {
  Recording recording(file);
  if (!recording.video || !to.request.clips.video) return attach_sound(recording, to);
  if (!to.processor.video && to.processor.audio && recording.sound && to.request.clips.audio) {
    to.report.notices.push_back(fmt::format("this model only hears, so the frames of {} are left out", file.name));
    return attach_sound(recording, to);
  }
  if (!to.processor.video) refuse_kind(MediaKind::kVideo, file.name, to.processor);
  VideoTrack track = *recording.video;
  check_source_pixels(file.name, track.size, to.request);
  if (file.low_detail || to.request.min_pixels || to.request.max_pixels) {
    to.report.notices.push_back(fmt::format(
        "detail, min_pixels and max_pixels are for images; `max_video_tokens` sets the size of {}", file.name));
  }
  return std::make_unique<VideoAttachment>(std::move(recording), std::move(track), to);
}

}  // namespace foveal
