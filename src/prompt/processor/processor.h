#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "prompt/processor/audio_processor.h"
#include "prompt/processor/image_processor.h"
#include "prompt/processor/page_format.h"
#include "prompt/processor/retrieval_format.h"
#include "prompt/processor/video_processor.h"

namespace foveal {

enum class MediaKind { kImage, kVideo, kAudio };

/// As chat templates and `MediaInfo` call it.
constexpr const char* name_of(MediaKind kind) {
  if (kind == MediaKind::kImage) return "image";
  return kind == MediaKind::kVideo ? "video" : "audio";
}

/// What a model does with each kind of file. A part is null if the model does not take that kind.
struct Processor {
  /// Another model, which takes a kind of file.
  struct Suggestion {
    std::string_view family;
    std::string_view model;
  };

  std::unique_ptr<const ImageProcessor> images;
  std::unique_ptr<const VideoProcessor> video;
  std::unique_ptr<const AudioProcessor> audio;
  PageFormat pages;
  RetrievalFormat retrieval;
  RetrievalPrompts retrieval_prompts;

  /// Why the model cannot take a kind of file that its family does take, and the remedy.
  std::map<MediaKind, std::string> obstacles;
  std::map<MediaKind, Suggestion> suggestions;
};

}  // namespace foveal
