#include "families/qwen3_omni/processor/processor.h"

#include <fmt/format.h>

#include "families/qwen3_vl/processor/processor.h"

namespace foveal::qwen3_omni {
namespace {

MelShape read_mel_shape(const Settings& settings, int bins) {
  if (settings.get("dither", 0.0) != 0) settings.refuse_field("dither", "0");
  if (settings.get("feature_size", bins) != bins) {
    settings.refuse_field("feature_size", fmt::format("{}, as in config.json", bins));
  }
  return {.rate = settings.count("sampling_rate", 48000, 16000),
          .window = settings.count("n_fft", 4096, 400),
          .hop = settings.count("hop_length", 4096, 160),
          .bins = bins};
}

}  // namespace

Settings read_sound_settings(const ModelFiles& files) {
  const Settings processor = files.settings_if_present("processor_config.json");
  return processor.has("feature_extractor") ? processor.section("feature_extractor")
                                            : files.settings("preprocessor_config.json");
}

std::unique_ptr<AudioProcessor> load_audio(const ModelFiles& files, const EncoderInputs& inputs,
                                           const Tokenizer& tokenizer) {
  constexpr std::string_view kPlaceholder = "<|audio_pad|>";
  return std::make_unique<AudioProcessor>(
      AudioProcessor{.placeholder = kPlaceholder,
                     .marker = "<|audio_start|><|audio_pad|><|audio_end|>",
                     .token = tokenizer.added(kPlaceholder),
                     .front_end = MelFrontEnd(read_mel_shape(read_sound_settings(files), inputs.mel_bins)),
                     .windows = inputs.sound_windows,
                     .vouched_minutes = 40});
}

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer) {
  return {.images = qwen3_vl::load_images(files, architecture.config),
          .video = load_video(files, architecture, tokenizer),
          .audio = load_audio(files, architecture.inputs, tokenizer)};
}

}  // namespace foveal::qwen3_omni
