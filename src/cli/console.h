#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "foveal/error.h"

namespace foveal {

/// Stdout is closed or full, so there is no use in going on.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// Results go to stdout, and everything else to stderr in whole lines.
class Console {
 public:
  Console();

  void set_verbosity(bool quiet, bool verbose);
  /// Leaves only errors, where another process says the rest.
  void set_silent() { silent_ = quiet_ = true; }

  /// Writes to stdout at once. A terminal gets control characters spelled out; a file or pipe gets the exact bytes.
  void print(std::string_view text);
  /// Ends stdout's last line, if it is open.
  void end_line();
  /// Whether a bar would be drawn over that line.
  bool draws_on_answer() const { return stdout_is_terminal_ && can_draw_; }

  /// Something that the user must hear, even with --quiet.
  void notice(std::string_view text);
  void status(std::string_view text);
  void detail(std::string_view text);
  /// Whole lines that are a result, yet belong on stderr. They are escaped as `print` escapes.
  void log(std::string_view lines);
  /// Leaves the cursor after the question.
  void ask(std::string_view question);

  /// Says what went wrong and gives the exit status for it.
  int report(const std::exception& error);

  /// A bar on a terminal, and a plain line now and then elsewhere. Work that ends soon shows neither.
  /// Work whose end is not known has no fraction, and shows only its amount.
  void progress(std::string_view label, std::optional<double> fraction, std::string_view amount = {});
  void end_progress();

 private:
  void say(std::string_view line);
  void erase_bar();

  bool stdout_is_terminal_;
  bool can_draw_;
  bool silent_ = false;
  bool quiet_ = false;
  bool verbose_ = false;
  bool line_is_open_ = false;
  bool bar_is_drawn_ = false;
  std::string progress_label_;
  std::string progress_line_;  ///< The last plain one, which is not said twice.
  Stopwatch since_progress_;
};

/// Spells out the control characters that a terminal would obey, other than those in `kept`.
std::string escape_controls(std::string_view text, std::string_view kept = {});

/// A line for a bar that is narrower than `columns`, since a wrapped line cannot be redrawn.
std::string draw_bar(std::string_view label, double fraction, std::string_view amount, int columns);

}  // namespace foveal
