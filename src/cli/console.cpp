#include "cli/console.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "text/utf8.h"

namespace foveal {
namespace {

constexpr double kBarEveryMs = 100;
constexpr double kLineEveryMs = 5000;

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Some parents hand over a non-blocking pipe.
      pollfd wanted{.fd = descriptor, .events = POLLOUT};
      poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool is_dumb_terminal() {
  const char* kind = std::getenv("TERM");
  return kind != nullptr && std::string_view(kind) == "dumb";
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

int percent(double fraction) { return static_cast<int>(100 * std::clamp(fraction, 0.0, 1.0)); }

}  // namespace

Console::Console()
    : stdout_is_terminal_(isatty(STDOUT_FILENO) == 1), can_draw_(isatty(STDERR_FILENO) == 1 && !is_dumb_terminal()) {}

void Console::set_verbosity(bool quiet, bool verbose) {
  quiet_ = quiet;
  verbose_ = verbose;
}

void Console::print(std::string_view text) {
  if (text.empty()) return;
  end_progress();
  if (!write_all(STDOUT_FILENO, stdout_is_terminal_ ? escape_controls(text, "\n\t") : text)) {
    throw OutputError(fmt::format("cannot write to stdout: {}; check where the output goes", std::strerror(errno)));
  }
  line_is_open_ = !text.ends_with('\n');
}

void Console::end_line() {
  if (line_is_open_) print("\n");
}

void Console::notice(std::string_view text) {
  if (!silent_) say(fmt::format("note: {}", text));
}

void Console::log(std::string_view lines) {
  end_progress();
  write_all(STDERR_FILENO, isatty(STDERR_FILENO) == 1 ? escape_controls(lines, "\n\t") : lines);
}

void Console::status(std::string_view text) {
  if (!quiet_) say(text);
}

void Console::detail(std::string_view text) {
  if (verbose_) say(text);
}

void Console::ask(std::string_view question) { write_all(STDERR_FILENO, escape_controls(question)); }

int Console::report(const std::exception& error) {
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  say(fmt::format("foveal: {}", is_memory ? "out of memory; close other programs, or use a smaller model, "
                                            "--context or --max-image-tokens"
                                          : error.what()));
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

void Console::progress(std::string_view label, std::optional<double> fraction, std::string_view amount) {
  if (quiet_) return;
  if (label != progress_label_) {
    progress_label_ = label;
    since_progress_ = {};
  }
  if (since_progress_.milliseconds() < (can_draw_ ? kBarEveryMs : kLineEveryMs)) return;
  since_progress_ = {};
  const std::string share = fraction ? fmt::format(" {}%", percent(*fraction)) : "";
  const std::string line = fmt::format("{}{}{}{}", label, share, amount.empty() ? "" : ", ", amount);
  if (!can_draw_) {
    if (std::exchange(progress_line_, line) != line) say(line);
    return;
  }
  write_all(STDERR_FILENO,
            fmt::format("\r{}\x1b[K", fraction ? draw_bar(label, *fraction, amount, terminal_columns()) : line));
  bar_is_drawn_ = true;
}

void Console::end_progress() {
  erase_bar();
  progress_label_.clear();
  progress_line_.clear();
}

void Console::erase_bar() {
  if (bar_is_drawn_) write_all(STDERR_FILENO, "\r\x1b[K");
  bar_is_drawn_ = false;
}

void Console::say(std::string_view line) {
  erase_bar();
  const bool interrupts_answer = line_is_open_ && stdout_is_terminal_ && can_draw_;
  write_all(STDERR_FILENO, fmt::format("{}{}\n", interrupts_answer ? "\n" : "", escape_controls(line)));
  if (interrupts_answer) line_is_open_ = false;
}

std::string escape_controls(std::string_view text, std::string_view kept) {
  std::string shown;
  while (!text.empty()) {
    const auto [status, code, size] = first_character(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    const bool is_whole = status == Utf8Character::kWhole;
    // From 0x80 to 0x9F lie a one-character CSI and OSC, which some terminals also take as bare bytes.
    if (is_whole && code >= 0x80 && code < 0xa0) {
      shown += fmt::format("\\u{:04x}", static_cast<int>(code));
    } else if (!is_whole || ((byte < ' ' || byte == 0x7f) && kept.find(text[0]) == std::string_view::npos)) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text.substr(0, size);
    }
    text.remove_prefix(is_whole ? size : 1);
  }
  return shown;
}

std::string draw_bar(std::string_view label, double fraction, std::string_view amount, int columns) {
  constexpr int kCells = 24;
  const int filled = percent(fraction) * kCells / 100;
  std::string line =
      fmt::format("{} [{:<{}}] {:3}%  {}", label, std::string(filled, '#'), kCells, percent(fraction), amount);
  if (std::ssize(line) >= columns) line = fmt::format("{} {:3}%  {}", label, percent(fraction), amount);
  return line.substr(0, columns - 1);
}

}  // namespace foveal
