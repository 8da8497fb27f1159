#include "cli/speech_file.h"

#include <unistd.h>

#include <cstring>

#include "base/ascii.h"
#include "base/error.h"
#include "jobs/output_file.h"

namespace foveal {
namespace {

SoundFormat sound_format_of(const std::filesystem::path& path) {
  for (const SoundFormat format : kSoundFormats) {
    if (lowercase(path.extension().string()) == fmt::format(".{}", name_of(format))) return format;
  }
  refuse("--speak takes its format from the file's name; end '{}' in .wav, .flac, .mp3, .opus or .aac", path.string());
}

}  // namespace

SpeechFile::SpeechFile(std::filesystem::path path, const Request& request)
    : path_(std::move(path)), format_(sound_format_of(path_)) {
  std::error_code missing;
  if (is_directory(path_, missing)) refuse("--speak names the folder {}; name a file", path_.string());
  if (access(absolute(path_).parent_path().c_str(), W_OK) != 0) {
    refuse("--speak cannot write {}: {}", path_.string(), std::strerror(errno));
  }
  for (const Message& message : request.messages) {
    for (const Part& part : message.content) {
      if (const auto* file = std::get_if<Media>(&part); file != nullptr && equivalent(path_, file->name, missing)) {
        refuse("--speak would overwrite {}, which is in the prompt; name another file", file->name);
      }
    }
  }
  encode_sound({}, kSpeechRate, format_);  // It may need an encoder that is not there.
}

void SpeechFile::save(const Result& result) const {
  jobs::Replacement file(path_);
  file.append(encode_sound(result.speech, kSpeechRate, format_));
  file.finish();
}

}  // namespace foveal
