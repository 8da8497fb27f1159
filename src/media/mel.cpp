#include "media/mel.h"

#include <algorithm>
#include <numbers>

#include "base/error.h"

namespace foveal {
namespace {

constexpr double kHighestHertz = 8000;
/// In powers of ten, below the loudest bin of the whole sound.
constexpr float kDynamicRange = 8;

// Slaney's scale is linear up to 1 kHz, which is 15 mel, and has 27 mel to each factor of 6.4 above that.
double mel_of(double hertz) { return hertz < 1000 ? hertz * 0.015 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4); }
double hertz_of(double mel) { return mel < 15 ? mel / 0.015 : 1000 * std::pow(6.4, (mel - 15) / 27); }

}  // namespace

MelFrontEnd::MelFrontEnd(const MelShape& shape) : shape_(shape) {
  for (int i = 0; i < shape.window; ++i) turns_.push_back(std::polar(1.0, -2 * std::numbers::pi * i / shape.window));
  const auto edge = [&](int index) { return hertz_of(mel_of(kHighestHertz) * index / (shape.bins + 1)); };
  const double spacing = static_cast<double>(shape.rate) / shape.window;
  for (int bin = 0; bin < shape.bins; ++bin) {
    const double low = edge(bin);
    const double peak = edge(bin + 1);
    const double high = edge(bin + 2);
    Band& band = bands_.emplace_back(Band{.first = static_cast<int>(low / spacing) + 1});
    for (int i = band.first; i <= shape.window / 2 && i * spacing < high; ++i) {
      const double height = std::min((i * spacing - low) / (peak - low), (high - i * spacing) / (high - peak));
      band.weights.push_back(height * 2 / (high - low));
    }
  }
}

/// The Fourier transform of `count` values, spread evenly over a window. It halves them while it can.
void MelFrontEnd::transform(const double* values, int count, std::complex<double>* out) const {
  const int stride = shape_.window / count;
  if (count % 2 != 0) {
    for (int k = 0; k < count; ++k) {
      out[k] = 0;
      for (int i = 0, turn = 0; i < count; ++i, turn += turn + k < count ? k : k - count) {
        out[k] += values[i * stride] * turns_[turn * stride];
      }
    }
    return;
  }
  const int half = count / 2;
  transform(values, half, out);
  transform(values + stride, half, out + half);
  for (int k = 0; k < half; ++k) {
    const std::complex<double> odd = out[half + k] * turns_[k * stride];
    out[half + k] = out[k] - odd;
    out[k] += odd;
  }
}

MelFrames MelFrontEnd::operator()(std::span<const float> samples) const {
  invariant(samples.size() >= fewest_samples());
  const std::int64_t last = std::ssize(samples) - 1;
  const std::int64_t frames = std::ssize(samples) / shape_.hop;
  MelFrames mel{.bins = shape_.bins};
  mel.values.reserve(frames * shape_.bins);
  std::vector<double> windowed(shape_.window);
  std::vector<std::complex<double>> spectrum(shape_.window);
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    for (int i = 0; i < shape_.window; ++i) {
      const std::int64_t at = std::abs(frame * shape_.hop - shape_.window / 2 + i);
      const double hann = (1 - turns_[i].real()) / 2;
      windowed[i] = hann * samples[std::min(at, 2 * last - at)];
    }
    transform(windowed.data(), shape_.window, spectrum.data());
    for (const Band& band : bands_) {
      double power = 0;
      for (std::size_t i = 0; i < band.weights.size(); ++i)
        power += band.weights[i] * std::norm(spectrum[band.first + i]);
      mel.values.push_back(static_cast<float>(std::log10(std::max(power, 1e-10))));
    }
  }
  const float floor = std::ranges::max(mel.values) - kDynamicRange;
  for (float& value : mel.values) value = (std::max(value, floor) + 4) / 4;
  return mel;
}

}  // namespace foveal
