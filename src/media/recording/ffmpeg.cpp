#include "media/recording/ffmpeg.h"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "media/headers.h"
#include "platform/bundle.h"

namespace foveal {
namespace {

constexpr std::string_view kInputUrl = "file:/dev/stdin";

/// Those that hold their own data. Playlists and the like would open the files that they name.
constexpr const char* kContainers = "mov,matroska,avi,flv,mpeg,mpegts,asf,ogg,wav,aiff,caf,au,flac,mp3,aac,amr";

constexpr std::string_view kSignsOfACut[] = {"moov atom not found", "partial file", "File ended prematurely",
                                             "filesize and duration do not match"};

}  // namespace

std::string ffmpeg_program(const char* name) {
  const std::filesystem::path own = bundled(name);
  return own.empty() ? name : own.string();
}

std::string FfmpegLog::first_error() const {
  constexpr std::size_t kLevelLength = std::string_view("[error] ").size();
  // ffmpeg 8 says this of every intact WebM with Opus.
  constexpr std::string_view kFalseAlarm = "Error parsing Opus packet header";
  std::string_view line = kFalseAlarm;
  for (std::string_view rest = text_; line.starts_with(kFalseAlarm);) {
    const std::size_t level = std::min(rest.find("[error] "), rest.find("[fatal] "));
    if (level == std::string::npos) return "";
    rest.remove_prefix(level + kLevelLength);
    line = rest.substr(0, rest.find('\n'));
  }
  if (line.starts_with(kInputUrl)) line.remove_prefix(std::min(line.size(), kInputUrl.size() + 2));
  return std::string(line.substr(0, line.find_last_not_of(". ") + 1));
}

FfmpegInput::FfmpegInput(const Media& file)
    : name_(file.name), file_(file.path.empty() ? memory_file(*file.bytes) : std::make_unique<File>(file.path)) {
  if (file_->size() == 0) refuse_damaged("it is empty");
  const auto bytes = file_->map(0, file_->size());
  if (ends_early(Format::kRecording, {reinterpret_cast<const char*>(bytes.get()), std::size_t(file_->size())})) {
    refuse_damaged("it ends early");
  }
}

std::unique_ptr<Process> FfmpegInput::start(Options command, const Options& output_options) const {
  command.insert(command.end(), {"-loglevel", "level+warning", "-protocol_whitelist", "file", "-format_whitelist",
                                 kContainers, "-i", std::string(kInputUrl)});
  command.insert(command.end(), output_options.begin(), output_options.end());
  try {
    return std::make_unique<Process>(command, *file_);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) {
      fail("cannot read {}, as {} does not start: {}", name_, command.front(), error.code().message());
    }
    fail("cannot read {}: video and sound need {}, which is not on the PATH; install ffmpeg (apt-get install ffmpeg)",
         name_, command.front());
  }
}

std::unique_ptr<Process> FfmpegInput::probe(const Options& options) const {
  return start({ffmpeg_program("ffprobe")}, options);
}

std::unique_ptr<Process> FfmpegInput::decode(const Options& input_options, const Options& output_options) const {
  Options command = {ffmpeg_program("ffmpeg"), "-nostdin"};
  command.insert(command.end(), input_options.begin(), input_options.end());
  return start(std::move(command), output_options);
}

FfmpegLog FfmpegInput::finish(Process& process, std::string_view codec) const {
  Process::Outcome outcome = process.finish();
  FfmpegLog log(std::move(outcome.errors));
  if (outcome.signal != 0) fail("ffmpeg stopped while it read {}: {}", name_, strsignal(outcome.signal));
  for (const std::string_view sign : kSignsOfACut) {
    if (log.mentions(sign)) refuse_damaged("it ends early");
  }
  if (outcome.succeeded) return log;
  if (log.mentions("not on whitelist")) {
    refuse("{} is in a container that foveal does not read; convert it to MP4 or WAV", name_);
  }
  if (log.mentions("not found for input stream") || log.mentions("no decoder found")) refuse_codec(codec);
  refuse_damaged(log.first_error());
}

void FfmpegInput::refuse_damaged(std::string_view cause) const {
  refuse("{} is a cut-off or damaged recording ({}); copy it again, or save it anew", name_,
         cause.empty() ? "ffmpeg gives no reason" : cause);
}

void FfmpegInput::refuse_codec(std::string_view codec) const {
  refuse("{} needs the codec {}, which this ffmpeg lacks; convert it to H.264 and AAC, or install a fuller ffmpeg",
         name_, codec);
}

}  // namespace foveal
