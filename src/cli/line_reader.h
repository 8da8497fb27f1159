#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct editline;
struct history;

namespace foveal {

/// What Tab makes of the text before the cursor.
struct Completed {
  std::string text;
  std::vector<std::string> choices;  ///< They are listed if the text stays as it was.
};

/// Lines from stdin: with editing and history on a terminal, plain from a pipe.
class LineReader {
 public:
  enum class Outcome { kLine, kInterrupted, kEnd };
  /// Gives nothing where Tab is only a character.
  using Completer = std::function<std::optional<Completed>(std::string_view before_cursor)>;

  /// Sets the process's character type to UTF-8, so make it before any threads start.
  LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  bool is_interactive() const { return editor_ != nullptr; }

  /// Gives the line with its end. A pasted text is a part of it, with any line ends of its own. A signal that has a
  /// handler interrupts it.
  Outcome read(const char* prompt, const Completer& completer, std::string& line);

 private:
  // These handle keys, and give libedit its next action.
  unsigned char interrupt();
  unsigned char paste();
  unsigned char complete();

  std::string prompt_;
  const Completer* completer_ = nullptr;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
  bool marks_pastes_ = false;
  bool interrupted_ = false;
};

}  // namespace foveal
