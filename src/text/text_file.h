#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// What editors leave in a text file: a byte order mark, Windows's line ends, or UTF-16. Only UTF-8 is read, and no
// other encoding is guessed.

namespace foveal {

/// Drops UTF-8's byte order mark from the start.
std::string_view without_bom(std::string_view text);

/// What becomes of a "\r" that no "\n" follows.
enum class LoneReturn { kStays, kEndsLine };

/// Writes "\n" for "\r\n".
std::string with_unix_line_ends(std::string_view text, LoneReturn lone_return);

/// Removes the first line from `text`, and gives it without its "\n" or "\r\n".
std::string_view take_line(std::string_view& text);

/// Refuses NUL bytes, which mostly mean UTF-16, naming `source`. It suits a file's start, which may cut a character.
void require_no_nul(std::string_view text, std::string_view source);

/// Refuses bytes that are not UTF-8 text, naming `source`.
void require_text(std::string_view text, std::string_view source);

/// Text as an editor may have saved it, without a BOM and with "\n" for "\r\n". Refuses what is not UTF-8.
std::string clean_text(std::string_view text, std::string_view source);

/// Reads and cleans a file.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace foveal
