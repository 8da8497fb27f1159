#pragma once

#include <filesystem>

#include "foveal/result.h"
#include "media/recording/sound_file.h"

namespace foveal {

/// The file of --speak.
class SpeechFile {
 public:
  /// Refuses now what could not be saved at the end.
  SpeechFile(std::filesystem::path path, const Request& request);

  void save(const Result& result) const;

 private:
  std::filesystem::path path_;
  SoundFormat format_;
};

}  // namespace foveal
