#pragma once

#include <optional>
#include <string>

// A terminal in xterm's bracketed paste mode sends marks around a pasted text, which tell its line ends from Enter.

namespace foveal {

inline constexpr const char* kMarkPastes = "\x1b[?2004h";
inline constexpr const char* kStopMarkingPastes = "\x1b[?2004l";
inline constexpr const char* kPasteStart = "\x1b[200~";

/// Reads from stdin what follows `kPasteStart`, as UTF-8 with "\n" for line ends. Gives nothing if the user gives up
/// on a paste whose closing mark never comes.
std::optional<std::string> read_paste();

}  // namespace foveal
