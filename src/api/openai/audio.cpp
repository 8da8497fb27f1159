#include "api/openai/audio.h"

#include "api/media_url.h"
#include "base/ascii.h"
#include "text/utf8.h"

namespace foveal::api::openai {
namespace {

/// An id is this, and then the transcript in base64. So the server keeps nothing, and an id outlives it.
constexpr std::string_view kAudioIdStart = "audio_text_";

bool asks_for_audio(const Field& modalities) {
  bool has_audio = false;
  for (const Field& modality : modalities.items_if_given()) {
    const std::string name = lowercase(modality.text());
    if (name != "text" && name != "audio") modality.refuse_as("must be text or audio");
    has_audio |= name == "audio";
  }
  return has_audio;
}

SoundFormat read_sound_format(const Field& field, bool is_streamed) {
  if (!field) return is_streamed ? SoundFormat::kPcm16 : SoundFormat::kWav;
  for (const SoundFormat format : kSoundFormats) {
    if (lowercase(field.text()) != name_of(format)) continue;
    if (is_streamed && format != SoundFormat::kPcm16) field.refuse_as("must be pcm16 in a stream");
    return format;
  }
  field.refuse_as("must be wav, pcm16, flac, mp3, opus or aac");
}

}  // namespace

std::optional<SoundFormat> read_audio_request(const Field& body, bool is_streamed, Request& request,
                                              UnusedFields& unused) {
  const Field audio = body["audio"];
  set_if_given(request.voice_temperature, body["voice_temperature"].number(0, 1e6));
  if (!asks_for_audio(body["modalities"])) {
    if (audio) body["modalities"].refuse_as("must include audio, since the request has an audio field");
    return {};
  }
  request.speak = true;
  if (audio) unused.allow_only(audio, {"voice", "format"});
  if (const Field voice = audio["voice"]) request.voice = (voice.value.is_object() ? voice["id"] : voice).text();
  return read_sound_format(audio["format"], is_streamed);
}

Json audio_of(const Result& result, SoundFormat format, std::int64_t created) {
  Json audio = audio_ending(result, created);
  audio["transcript"] = result.text;
  audio["data"] = base64_of(encode_sound(result.speech, kSpeechRate, format));
  return audio;
}

Json audio_of(const Text& news) {
  Json audio = Json::object();
  if (!news.text.empty()) audio["transcript"] = news.text;
  if (!news.speech.empty()) audio["data"] = base64_of(encode_sound(news.speech, kSpeechRate, SoundFormat::kPcm16));
  return audio;
}

Json audio_ending(const Result& result, std::int64_t created) {
  constexpr std::int64_t kTenYears = 10LL * 365 * 86400;
  return {{"id", std::string(kAudioIdStart) + base64_of(result.text)}, {"expires_at", created + kTenYears}};
}

std::string transcript_in(const Field& audio) {
  if (const Field transcript = audio["transcript"]) return transcript.text();
  const Field id = audio["id"];
  if (!id.text().starts_with(kAudioIdStart)) id.refuse_as("is not one that foveal gave; send the text as content");
  std::string text = *read_data_url("data:;base64," + id.text().substr(kAudioIdStart.size()), id.where).bytes;
  require_utf8(text, id.where);
  return text;
}

}  // namespace foveal::api::openai
