#pragma once

#include <optional>

#include "foveal/request.h"

namespace foveal {

/// How to choose a token, with nothing left open. An option is read as `params[&Sampling::top_p]`.
class SamplingParams {
 public:
  /// What `asked` leaves open changes nothing. Refuses values that are out of range.
  explicit SamplingParams(const Sampling& asked);
  SamplingParams() : SamplingParams(Sampling()) {}

  template <class T>
  T operator[](std::optional<T> Sampling::* number) const {
    return (values_.*number).value_or(T());
  }

  template <class T>
  const T& operator[](T Sampling::* option) const {
    return values_.*option;
  }

 private:
  Sampling values_;
};

/// The one that is asked for, or else a new one.
std::uint64_t seed_of(const Sampling& asked);

}  // namespace foveal
