#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "platform/file.h"

namespace foveal {

/// A file that lives in memory, for a program that must be able to seek in its input.
std::unique_ptr<File> memory_file(std::string_view bytes);

/// Another program, started without a shell. Destroying it ends the program.
class Process {
 public:
  /// With `kBothWays`, its stdout is a socket, from which it can also read what we `write`.
  enum class Talk { kOneWay, kBothWays };

  /// Throws `std::system_error` if it cannot start.
  Process(const std::vector<std::string>& command, const File& input, Talk talk = Talk::kOneWay);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// For a program whose input could keep it busy for ever, or take all memory.
  void limit(int cpu_seconds, std::int64_t memory_bytes);

  /// If the program has ended, the next `read` shows it.
  void write(const void* data, std::size_t bytes);

  /// Fills `bytes` from its output, and gives how many there were: fewer only at the end.
  std::size_t read(void* out, std::size_t bytes);
  /// False at the end.
  bool read_line(std::string& line);

  struct Outcome {
    bool succeeded = false;
    int signal = 0;      ///< That ended it, if one did.
    std::string errors;  ///< The start of what it wrote to stderr.
  };

  /// Waits for its end.
  Outcome finish();

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  Stream output_{nullptr, std::fclose};
  Stream errors_{nullptr, std::fclose};
  pid_t id_ = 0;
};

}  // namespace foveal
