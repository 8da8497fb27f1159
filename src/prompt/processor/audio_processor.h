#pragma once

#include <memory>
#include <span>

#include "base/model_files.h"
#include "base/settings.h"
#include "media/mel.h"
#include "base/sound_windows.h"
#include "prompt/prompt.h"
#include "text/tokenizer.h"

namespace foveal {

/// What Omni's processor does with sound. Safe from several threads.
class SoundFamily {
 public:
  static constexpr std::string_view kPlaceholder = "<|audio_pad|>";
  static constexpr std::string_view kMarker = "<|audio_start|><|audio_pad|><|audio_end|>";

  SoundFamily(const ModelFiles& files, const Settings& thinker, const Tokenizer& tokenizer);

  const MelFrontEnd& front_end() const { return front_end_; }
  double tokens_per_second() const;

 private:
  friend class Sound;

  MelFrontEnd front_end_;
  SoundWindows windows_;
  TokenId placeholder_;
};

/// A sound on its way into a prompt, token by token, since a video's frames may come between. Each window is a span.
class Sound {
 public:
  /// Needs at least the front end's `fewest_samples`.
  Sound(const SoundFamily& family, std::span<const float> samples);

  int tokens() const { return tokens_; }
  double seconds() const { return seconds_; }
  int appended() const { return appended_; }

  /// Appends the tokens before number `end`. They count from `next_position`, which stays as it is.
  void append_until(int end, Prompt& prompt);

 private:
  Cutter window_cutter(int window) const;

  const SoundFamily* family_;
  std::shared_ptr<const MelFrames> mel_;
  int tokens_;
  double seconds_;
  int appended_ = 0;
  int span_ = 0;
};

}  // namespace foveal
