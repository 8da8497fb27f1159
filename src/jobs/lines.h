#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace foveal::jobs {

/// Reads JSON Lines as editors leave them: with a BOM, CRLF, blank lines or no last line end.
class LineReader {
 public:
  struct Line {
    std::string text;
    int number = 0;
    std::int64_t offset = 0;
    bool is_ended = false;
  };

  explicit LineReader(std::filesystem::path path);

  /// False at the end.
  bool next(Line& line);
  /// The line at an offset that `next` gave.
  std::string at(std::int64_t offset);

 private:
  std::filesystem::path path_;
  std::ifstream file_;
  int number_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace foveal::jobs
