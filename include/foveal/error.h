#pragma once

#include <stdexcept>

namespace foveal {

/// Something failed that the caller's input did not cause. `what()` is one line with the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, model, prompt or option is at fault.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The prompt leaves no room for an answer.
class ContextError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace foveal
