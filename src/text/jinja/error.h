#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace foveal::jinja {

/// A template cannot go on. `render` adds its name and line.
class TemplateError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The template itself turned down its input, with `raise_exception`.
class Raised : public TemplateError {
 public:
  using TemplateError::TemplateError;
};

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw TemplateError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace foveal::jinja
