#include "media/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "platform/helper_pool.h"

namespace foveal {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double radius_of(Filter filter) { return filter == Filter::kBilinear ? 1 : filter == Filter::kBicubic ? 2 : 3; }

double weight_at(Filter filter, double distance) {
  constexpr double kA = -0.5;
  const double x = std::abs(distance);
  if (x >= radius_of(filter)) return 0;
  if (filter == Filter::kBilinear) return 1 - x;
  if (filter == Filter::kLanczos) return sinc(x) * sinc(x / 3);
  return x < 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : ((kA * x - 5 * kA) * x + 8 * kA) * x - 4 * kA;
}

/// For each output position on one axis, the run of input positions that it averages, with fixed-point weights.
class Taps {
 public:
  Taps(int from, int to, Filter filter);

  /// One output line from the input lines, which are `length` bytes each and lie end to end.
  void blend(int position, const std::uint8_t* lines, std::size_t length, std::uint8_t* out) const;

 private:
  struct Run {
    int first = 0;
    int count = 0;
    std::size_t weights = 0;
  };

  template <int kLanes>
  void blend_lanes(const Run& run, const std::uint8_t* in, std::size_t stride, std::uint8_t* out) const;
  void quantise(const std::vector<double>& weights);

  std::vector<Run> runs_;
  std::vector<std::int16_t> weights_;
  int fraction_bits_ = 0;
};

Taps::Taps(int from, int to, Filter filter) {
  const double scale = static_cast<double>(from) / to;
  const double stretch = std::max(scale, 1.0);
  const double reach = radius_of(filter) * stretch;
  std::vector<double> weights;
  for (int position = 0; position < to; ++position) {
    const double centre = scale * (position + 0.5);
    const int first = std::max(static_cast<int>(std::floor(centre - reach + 0.5)), 0);
    const int end = std::min(static_cast<int>(std::floor(centre + reach + 0.5)), from);
    runs_.push_back({first, end - first, weights.size()});
    double total = 0;
    for (int i = first; i < end; ++i) {
      total += weights.emplace_back(weight_at(filter, (i - centre + 0.5) * (1 / stretch)));
    }
    for (std::size_t i = runs_.back().weights; i < weights.size(); ++i) weights[i] /= total;
  }
  quantise(weights);
}

/// torch gives a whole axis the most fraction bits, up to 22, with which its largest weight fits 16 bits.
void Taps::quantise(const std::vector<double>& weights) {
  const double largest = std::ranges::max(weights);
  while (fraction_bits_ < 22 && std::lround(std::ldexp(largest, fraction_bits_ + 1)) <= INT16_MAX) ++fraction_bits_;
  for (const double weight : weights) {
    weights_.push_back(static_cast<std::int16_t>(std::lround(weight * (1 << fraction_bits_))));
  }
}

/// A fixed number of lanes and local arrays let the compiler vectorise each loop at -O2.
template <int kLanes>
void Taps::blend_lanes(const Run& run, const std::uint8_t* in, std::size_t stride, std::uint8_t* out) const {
  std::array<std::int32_t, kLanes> sums;
  sums.fill(1 << (fraction_bits_ - 1));
  for (int tap = 0; tap < run.count; ++tap, in += stride) {
    const std::int16_t weight = weights_[run.weights + tap];
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += weight * static_cast<std::int16_t>(in[lane]);
  }
  std::array<std::uint8_t, kLanes> levels;
  for (int lane = 0; lane < kLanes; ++lane) {
    levels[lane] = std::clamp<std::int16_t>(static_cast<std::int16_t>(sums[lane] >> fraction_bits_), 0, 255);
  }
  std::memcpy(out, levels.data(), kLanes);
}

void Taps::blend(int position, const std::uint8_t* lines, std::size_t length, std::uint8_t* out) const {
  constexpr int kLanes = 16;
  const Run& run = runs_[position];
  const std::uint8_t* in = lines + run.first * length;
  std::size_t at = 0;
  for (; at + kLanes <= length; at += kLanes) blend_lanes<kLanes>(run, in + at, length, out + at);
  for (; at < length; ++at) blend_lanes<1>(run, in + at, length, out + at);
}

void transpose(const std::uint8_t* in, int rows, int columns, std::uint8_t* out) {
  constexpr std::size_t kPixel = Image::kChannels;
  for (std::size_t x = 0; x < static_cast<std::size_t>(columns); ++x) {
    for (std::size_t y = 0; y < static_cast<std::size_t>(rows); ++y) {
      std::memcpy(out + (x * rows + y) * kPixel, in + (y * columns + x) * kPixel, kPixel);
    }
  }
}

/// Turns a few rows at a time on their side, so that this pass too blends whole vectors with one weight.
Image resize_width(const Image& source, int width, Filter filter) {
  constexpr int kStripRows = 16;
  const Size from = source.size();
  const Taps taps(from.width, width, filter);
  Image result({width, from.height});
  share_out(ceil_div(from.height, kStripRows), [&](int strip) {
    std::vector<std::uint8_t> columns_in(source.row_bytes() * kStripRows);
    std::vector<std::uint8_t> columns_out(result.row_bytes() * kStripRows);
    const int top = strip * kStripRows;
    const int rows = std::min(kStripRows, from.height - top);
    const std::size_t length = static_cast<std::size_t>(rows) * Image::kChannels;
    transpose(source.row(top), rows, from.width, columns_in.data());
    for (int x = 0; x < width; ++x) taps.blend(x, columns_in.data(), length, &columns_out[x * length]);
    transpose(columns_out.data(), /*rows=*/width, /*columns=*/rows, result.row(top));
  });
  return result;
}

Image resize_height(const Image& source, int height, Filter filter) {
  const Taps taps(source.size().height, height, filter);
  Image result({source.size().width, height});
  share_out(height, [&](int y) { taps.blend(y, source.row(0), source.row_bytes(), result.row(y)); });
  return result;
}

}  // namespace

Image resize(const Image& source, Size size, Filter filter) {
  invariant(size.width > 0 && size.height > 0);
  // An axis that keeps its length has weights of one and zero, so the height's pass also serves as a copy.
  if (size.width == source.size().width) return resize_height(source, size.height, filter);
  Image narrowed = resize_width(source, size.width, filter);
  return narrowed.size() == size ? std::move(narrowed) : resize_height(narrowed, size.height, filter);
}

}  // namespace foveal
