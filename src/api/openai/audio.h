#pragma once

#include "api/unused_fields.h"
#include "foveal/result.h"
#include "media/recording/sound_file.h"

// A chat completion that is also spoken.

namespace foveal::api::openai {

/// Reads `modalities`, `audio` and `voice_temperature`. Gives the format of the speech, if there is to be any.
std::optional<SoundFormat> read_audio_request(const Field& body, bool is_streamed, Request& request,
                                              UnusedFields& unused);

/// A whole message's `audio`.
Json audio_of(const Result& result, SoundFormat format, std::int64_t created);
/// That of a chunk.
Json audio_of(const Text& news);
/// What a stream's last chunk adds to it.
Json audio_ending(const Result& result, std::int64_t created);

/// What an earlier answer said, from the `audio` that a client sends back.
std::string transcript_in(const Field& audio);

}  // namespace foveal::api::openai
