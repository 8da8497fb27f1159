#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/handle.h"
#include "bindings/spelling.h"

// foveal._core, which the package's Python code wraps. _core.pyi declares it.

namespace foveal::python {

void bind_engine(nb::module_& module);
void bind_network(nb::module_& module);
void bind_sampling(nb::module_& module);

/// Messages may quote file names that are not UTF-8.
inline nb::str readable(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

}  // namespace foveal::python
