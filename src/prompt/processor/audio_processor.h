#pragma once

#include <memory>
#include <span>

#include "base/sound_windows.h"
#include "media/mel.h"
#include "prompt/prompt.h"
#include "text/tokenizer.h"

namespace foveal {

/// What a family's processor does with sound. Safe from several threads.
struct AudioProcessor {
  double tokens_per_second() const;

  std::string_view placeholder;  ///< The token that stands for a sound, and then for each of its embeddings.
  std::string_view marker;       ///< What the chat template writes for a sound.
  TokenId token;                 ///< The placeholder's.
  MelFrontEnd front_end;
  SoundWindows windows;
  double vouched_minutes;  ///< The longest sound that the model's makers say that it handles.
  int padded_samples = 0;  ///< A shorter sound gets silence at its end, up to this length.
};

/// A sound on its way into a prompt, token by token, since a video's frames may come between. Each window is a span.
class Sound {
 public:
  /// A sound that is too short for the front end gets silence at its end.
  Sound(const AudioProcessor& processor, std::span<const float> samples);

  int tokens() const { return tokens_; }
  double seconds() const { return seconds_; }

  /// Appends the tokens before number `end`. The caller must then give them their positions.
  void append_until(int end, Prompt& prompt);

 private:
  Cutter window_cutter(int window) const;

  const AudioProcessor* processor_;
  std::shared_ptr<const MelFrames> mel_;
  int tokens_;
  double seconds_;
  int appended_ = 0;
  int span_ = 0;
};

}  // namespace foveal
