#include "cli/chat/paste.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "text/text_file.h"
#include "text/utf8.h"

namespace foveal {
namespace {

constexpr std::string_view kPasteEnd = "\x1b[201~";

/// Otherwise the character is a part of the pasted text.
bool is_pressed_ctrl_c(char byte) {
  constexpr int kPauseMs = 100;
  pollfd more{.fd = STDIN_FILENO, .events = POLLIN};
  return byte == '\x03' && poll(&more, 1, kPauseMs) == 0;
}

}  // namespace

std::optional<std::string> read_paste() {
  std::string bytes;
  // Whatever follows the closing mark is for the editor, so no more than a byte is read at a time.
  while (!bytes.ends_with(kPasteEnd)) {
    char byte = 0;
    const ssize_t count = read(STDIN_FILENO, &byte, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0 || is_pressed_ctrl_c(byte)) return {};
    // libedit has the terminal swap the two line ends.
    bytes += byte == '\n' ? '\r' : (byte == '\r' ? '\n' : byte);
  }
  bytes.resize(bytes.size() - kPasteEnd.size());
  // A NUL would end the editor's text. This way it shows as U+FFFD, as other bytes that are not text do.
  std::ranges::replace(bytes, '\0', '\xff');
  Utf8Decoder decoder;
  const std::string text = decoder.push(with_unix_line_ends(bytes, LoneReturn::kEndsLine));
  return text + decoder.finish();
}

}  // namespace foveal
