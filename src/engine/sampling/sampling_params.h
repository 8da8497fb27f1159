#pragma once

#include <vector>

#include "base/settings.h"
#include "foveal/request.h"
#include "runtime/generation_config.h"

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

/// What a model's generation_config.json asks for.
class GenerationDefaults {
 public:
  explicit GenerationDefaults(const GenerationConfig& config);

  /// Fills in what the request leaves open, and refuses values that are out of range.
  SamplingParams resolve(const Sampling& asked) const;

  const std::vector<TokenId>& end_tokens() const { return end_tokens_; }

 private:
  Sampling rules_;
  bool samples_ = false;
  std::vector<TokenId> end_tokens_;
};

}  // namespace foveal
