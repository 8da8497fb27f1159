#pragma once

#include <span>

#include "bindings/bindings.h"

namespace foveal::python {

template <class T>
using Array = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
using Ints = Array<std::int32_t>;
using Floats = Array<float>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

/// What serves as an index is copied, so that no other thread can change it once it is checked.
template <class T>
std::vector<T> copy_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

inline nb::ndarray<nb::numpy, float> rows_of(std::vector<float> values, std::size_t width) {
  auto* kept = new std::vector(std::move(values));
  const nb::capsule owner(kept, [](void* owned) noexcept { delete static_cast<std::vector<float>*>(owned); });
  return {kept->data(), {kept->size() / width, width}, owner};
}

}  // namespace foveal::python
