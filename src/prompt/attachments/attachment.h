#pragma once

#include <memory>
#include <span>

#include "prompt/processor/processor.h"

namespace foveal {

struct TokenCounts {
  std::int64_t text = 0;
  std::int64_t images = 0;
  std::int64_t video = 0;
  std::int64_t sound = 0;

  std::int64_t media() const { return images + video + sound; }

  void operator+=(const TokenCounts& more) {
    text += more.text;
    images += more.images;
    video += more.video;
    sound += more.sound;
  }
};

/// A file of a request, measured so that its tokens are known. Its pictures are not decoded yet.
class Attachment {
 public:
  virtual ~Attachment() = default;

  virtual MediaKind kind() const = 0;
  /// What the prompt has in place of the template's own marker. Mostly empty.
  virtual std::string as_text() const { return {}; }
  /// Those that take the place of its placeholder.
  virtual TokenCounts tokens() const = 0;
  /// May decode it ahead of `append_to`, on any thread, and says whether it did. `check` is called now and then, and
  /// stops it by throwing.
  virtual bool decode_early(const std::function<void()>& /*check*/) { return false; }
  /// Decodes it, and appends those tokens. Only once.
  virtual void append_to(Prompt& prompt) = 0;
};

/// What measuring a file needs. All of it must outlive the attachment.
struct Attaching {
  const Processor& processor;
  const Tokenizer& tokenizer;
  const Request& request;
  int context;
  DecodeReport report;
  std::int64_t sound_tokens = 0;  ///< Of the files before it.
};

/// Decodes several at a time. If any fail, it throws the error of the first. `report` is called on this thread alone,
/// with the number that are done.
void decode_side_by_side(std::span<Attachment* const> attachments, const std::function<void(int)>& report);

/// Says why the model cannot take a file of this kind, and what to do. `what` names the file, or a part of it.
[[noreturn]] void refuse_kind(MediaKind kind, const std::string& what, const Processor& processor);

std::unique_ptr<Attachment> attach_image(const Media& file, const Attaching& to);
/// Video, sound or both, as the file, the model and the request allow.
std::unique_ptr<Attachment> attach_recording(const Media& file, const Attaching& to);
/// A sound that is given as samples.
std::unique_ptr<Attachment> attach_samples(const Media& sound, const Attaching& to);
/// A video that is given as pictures.
std::unique_ptr<Attachment> attach_frames(const Media& video, const Attaching& to);

/// The part of a video of so many ticks that the options take.
Excerpt excerpt_of(std::int64_t ticks, double rate, const std::string& name, const ClipOptions& options);
/// Says which frames the model sees.
std::string describe_sampling(const VideoLayout& layout, const std::string& name);

}  // namespace foveal
