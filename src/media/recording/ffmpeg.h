#pragma once

#include <memory>
#include <string>
#include <vector>

#include "foveal/request.h"
#include "platform/process.h"

// Video and sound are read by ffprobe and ffmpeg, as other processes, so that no decoder's crash is ours.

namespace foveal {

/// `name` is ffmpeg or ffprobe. Gives the wheel's own, or else the name, to be found on the PATH.
std::string ffmpeg_program(const char* name);

/// What they said of a file.
class FfmpegLog {
 public:
  explicit FfmpegLog(std::string text) : text_(std::move(text)) {}

  bool mentions(std::string_view words) const { return text_.find(words) != std::string::npos; }
  /// Empty if there were only warnings.
  std::string first_error() const;

 private:
  std::string text_;
};

/// A file that they can be run on. They get it as their input and not by name, and may open nothing else.
class FfmpegInput {
 public:
  using Options = std::vector<std::string>;

  /// Refuses a file that is shorter than its header says.
  explicit FfmpegInput(const Media& file);

  const std::string& name() const { return name_; }

  std::unique_ptr<Process> probe(const Options& options) const;
  std::unique_ptr<Process> decode(const Options& input_options, const Options& output_options) const;

  /// Waits for the program, and refuses the file if it failed or found the file cut off. `codec` is what it decoded.
  FfmpegLog finish(Process& process, std::string_view codec = "") const;

  [[noreturn]] void refuse_damaged(std::string_view cause) const;
  [[noreturn]] void refuse_codec(std::string_view codec) const;

 private:
  std::unique_ptr<Process> start(Options command, const Options& output_options) const;

  std::string name_;
  std::unique_ptr<File> file_;
};

}  // namespace foveal
