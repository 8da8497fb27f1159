#include "prompt/processor/pixels.h"

#include <algorithm>
#include <vector>

namespace foveal {
namespace {

std::vector<float> read_per_channel(const Settings& settings, std::string_view key) {
  auto values = settings.get<std::vector<float>>(key);
  if (values.size() == 1) values.resize(Image::kChannels, values.front());
  if (values.size() != Image::kChannels) settings.refuse_field(key, "one number or three");
  return values;
}

Settings read_pixel_settings(const ModelFiles& files, const char* section, const char* file) {
  const Settings processor = files.settings_if_present("processor_config.json");
  Settings settings = processor.has(section) ? processor.section(section) : files.settings(file);
  if (!settings.get("do_resize", true)) settings.refuse_field("do_resize", "true");
  return settings;
}

}  // namespace

Settings read_image_settings(const ModelFiles& files) {
  return read_pixel_settings(files, "image_processor", "preprocessor_config.json");
}

Settings read_video_settings(const ModelFiles& files) {
  constexpr const char* kFile = "video_preprocessor_config.json";
  const bool has_its_own =
      files.has(kFile) || files.settings_if_present("processor_config.json").has("video_processor");
  return has_its_own ? read_pixel_settings(files, "video_processor", kFile) : read_image_settings(files);
}

Filter read_filter(const Settings& settings, Filter fallback) {
  const std::optional<int> number = settings.find<int>("resample");
  if (!number) return fallback;
  if (number == 1) return Filter::kLanczos;
  if (number == 2) return Filter::kBilinear;
  if (number == 3) return Filter::kBicubic;
  settings.refuse_field("resample", "1 (Lanczos), 2 (bilinear) or 3 (bicubic)");
}

Normaliser::Normaliser(const Settings& settings) {
  const bool normalises = settings.get("do_normalize", true);
  const std::vector<float> mean = normalises ? read_per_channel(settings, "image_mean") : std::vector{0.0F, 0.0F, 0.0F};
  const std::vector<float> deviation =
      normalises ? read_per_channel(settings, "image_std") : std::vector{1.0F, 1.0F, 1.0F};
  const double rescale = settings.get("do_rescale", true) ? settings.get("rescale_factor", 1.0 / 255) : 1;
  if (std::ranges::min(deviation) <= 0) settings.refuse_field("image_std", "above 0");
  if (rescale <= 0) settings.refuse_field("rescale_factor", "above 0");
  // The reference scales the mean and deviation, not the pixels, which rounds differently.
  const auto white = static_cast<float>(1 / rescale);
  for (int channel = 0; channel < Image::kChannels; ++channel) {
    for (int level = 0; level < 256; ++level) {
      values_[channel][level] = (static_cast<float>(level) - mean[channel] * white) / (deviation[channel] * white);
    }
  }
}

float* Normaliser::write_square(const Image& image, int channel, int left, int top, int side, float* out) const {
  for (int y = top; y < top + side; ++y) {
    const std::uint8_t* row = image.row(y);
    for (int x = left; x < left + side; ++x) *out++ = values_[channel][row[x * Image::kChannels + channel]];
  }
  return out;
}

}  // namespace foveal
