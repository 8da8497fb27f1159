#pragma once

#include <span>

#include "api/multipart.h"
#include "base/json.h"
#include "foveal/transcribe.h"

namespace foveal::api::openai {

/// A call to /v1/audio/transcriptions.
struct TranscriptionCall {
  /// `defaults` holds for the sampling that the form leaves open.
  TranscriptionCall(std::span<const FormPart> form, const Request& defaults);

  /// The body of a reply in JSON.
  Json json_of(const Transcription& transcription) const;

  std::optional<std::string> model;
  Media file;
  TranscribeOptions options;
  std::optional<TranscriptFormat> format;  ///< Empty if the reply is JSON.
  bool is_verbose = false;
  bool stream = false;
  std::vector<std::string> notices;
};

std::string transcript_delta_frame(const std::string& text);
std::string transcript_done_frames(const Transcription& transcription);

}  // namespace foveal::api::openai
