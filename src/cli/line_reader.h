#pragma once

#include <memory>
#include <string>

struct editline;
struct history;

namespace foveal {

/// Lines from stdin: with editing and history on a terminal, plain from a pipe.
class LineReader {
 public:
  enum class Outcome { kLine, kInterrupted, kEnd };

  /// Sets the process's character type to UTF-8, so make it before any threads start.
  LineReader();

  bool is_interactive() const { return editor_ != nullptr; }

  /// Gives the line with its end. A signal that has a handler interrupts it.
  Outcome read(const char* prompt, std::string& line);

 private:
  const char* prompt_ = "";
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
  bool interrupted_ = false;
};

}  // namespace foveal
