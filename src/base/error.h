#pragma once

#include <fmt/format.h>

#include <source_location>
#include <utility>

#include "foveal/error.h"

namespace foveal {

class Refusal : public InputError {
 public:
  Refusal(const std::string& message, fmt::string_view format)
      : InputError(message), wording(format.data(), format.size()) {}

  std::string wording;  ///< The message with braces in place of anything that came from the input.
};

/// There is too little memory just now.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// Turns down the caller's input.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
  throw Refusal(fmt::format(format, std::forward<Args>(args)...), format.get());
#else
  throw Refusal(fmt::format(format, std::forward<Args>(args)...), format);
#endif
}

/// Reports a failure that the input did not cause.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void abort_at(std::source_location where);

/// For what only a bug in foveal can make false.
inline void invariant(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) abort_at(where);
}

}  // namespace foveal
