#pragma once

#include <complex>
#include <span>
#include <vector>

#include "base/encoder_input.h"

namespace foveal {

struct MelShape {
  int rate = 0;    ///< Samples a second.
  int window = 0;  ///< Samples in a frame.
  int hop = 0;     ///< Samples from one frame to the next.
  int bins = 0;
};

/// Whisper's log-mel spectrogram, of a sound of any length.
class MelFrontEnd {
 public:
  explicit MelFrontEnd(const MelShape& shape);

  const MelShape& shape() const { return shape_; }

  /// A frame is centred on its sample, and what lies before the first is a reflection.
  std::size_t fewest_samples() const { return std::max(shape_.window / 2 + 1, shape_.hop); }

  /// Gives a frame for each whole hop.
  MelFrames operator()(std::span<const float> samples) const;

 private:
  /// A triangle's weights for the frequencies from `first` on.
  struct Band {
    int first = 0;
    std::vector<double> weights;
  };

  void transform(const double* values, int count, std::complex<double>* out) const;

  MelShape shape_;
  std::vector<std::complex<double>> turns_;  ///< The window's roots of unity.
  std::vector<Band> bands_;
};

}  // namespace foveal
