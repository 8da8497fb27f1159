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

}  // namespace foveal::python
