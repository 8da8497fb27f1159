#include "prompt/processor/audio_processor.h"

#include <algorithm>

namespace foveal {
namespace {

MelFrames mel_frames_of(const AudioProcessor& processor, std::span<const float> samples) {
  const std::size_t least = std::max<std::size_t>(processor.padded_samples, processor.front_end.fewest_samples());
  if (samples.size() >= least) return processor.front_end(samples);
  std::vector<float> padded(least);
  std::ranges::copy(samples, padded.begin());
  return processor.front_end(padded);
}

}  // namespace

double AudioProcessor::tokens_per_second() const {
  const MelShape& shape = front_end.shape();
  return windows.tokens_per_frame() * shape.rate / shape.hop;
}

Sound::Sound(const AudioProcessor& processor, std::span<const float> samples)
    : processor_(&processor),
      mel_(std::make_shared<const MelFrames>(mel_frames_of(processor, samples))),
      tokens_(processor.windows.tokens_of(mel_->count())),
      seconds_(static_cast<double>(samples.size()) / processor.front_end.shape().rate) {}

void Sound::append_until(int end, Prompt& prompt) {
  const int window_tokens = processor_->windows.window_tokens();
  for (; appended_ < std::min(end, tokens_); ++appended_) {
    if (appended_ % window_tokens == 0) span_ = prompt.open_span(window_cutter(appended_ / window_tokens));
    prompt.extend_span(span_, processor_->token, 1);
  }
}

Cutter Sound::window_cutter(int window) const {
  return [mel = mel_, windows = processor_->windows, window] { return windows.cut(mel->values, mel->bins, window); };
}

}  // namespace foveal
