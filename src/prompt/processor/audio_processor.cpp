#include "prompt/processor/audio_processor.h"

#include <algorithm>

#include "base/error.h"

namespace foveal {
namespace {

/// From processor_config.json, where transformers 5 saves them, or else from preprocessor_config.json.
MelShape read_mel_shape(const ModelFiles& files, const Settings& encoder) {
  const Settings processor = files.settings_if_present("processor_config.json");
  const Settings settings = processor.has("feature_extractor") ? processor.section("feature_extractor")
                                                               : files.settings("preprocessor_config.json");
  if (settings.get("dither", 0.0) != 0) settings.refuse_field("dither", "0");
  const int bins = encoder.count("num_mel_bins", 1024);
  if (settings.get("feature_size", bins) != bins) {
    settings.refuse_field("feature_size", fmt::format("{}, as in config.json", bins));
  }
  return {.rate = settings.count("sampling_rate", 48000),
          .window = settings.count("n_fft", 4096),
          .hop = settings.count("hop_length", 4096),
          .bins = bins};
}

}  // namespace

SoundFamily::SoundFamily(const ModelFiles& files, const Settings& thinker, const Tokenizer& tokenizer)
    : front_end_(read_mel_shape(files, thinker.section("audio_config"))),
      windows_(thinker.section("audio_config")),
      placeholder_(tokenizer.added(kPlaceholder)) {}

double SoundFamily::tokens_per_second() const {
  const MelShape& shape = front_end_.shape();
  return windows_.tokens_per_frame() * shape.rate / shape.hop;
}

Sound::Sound(const SoundFamily& family, std::span<const float> samples)
    : family_(&family),
      mel_(std::make_shared<const MelFrames>(family.front_end_(samples))),
      tokens_(family.windows_.tokens_of(mel_->count())),
      seconds_(static_cast<double>(samples.size()) / family.front_end_.shape().rate) {}

void Sound::append_until(int end, Prompt& prompt) {
  const int window_tokens = family_->windows_.window_tokens();
  for (; appended_ < std::min(end, tokens_); ++appended_) {
    if (appended_ % window_tokens == 0) span_ = prompt.open_span(window_cutter(appended_ / window_tokens));
    const float position = prompt.next_position + static_cast<float>(appended_);
    prompt.append_to_span(span_, family_->placeholder_, {position, position, position});
  }
}

Cutter Sound::window_cutter(int window) const {
  return [mel = mel_, windows = family_->windows_, window] { return windows.cut(mel->values, mel->bins, window); };
}

}  // namespace foveal
