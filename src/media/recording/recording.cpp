#include "media/recording/recording.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "media/decode.h"

namespace foveal {
namespace {

constexpr const char* kEntries =
    "format=format_name,start_time:stream=index,codec_type,codec_name,codec_tag_string,width,height,avg_frame_rate,"
    "r_frame_rate,channels,start_time,duration:stream_side_data=rotation:stream_disposition=default,attached_pic";

/// ffprobe writes times and rates as text, the rates as fractions.
std::optional<double> number_in(const Json& stream, const char* key) {
  const std::string text = stream.value(key, "");
  const char* end = text.data() + text.size();
  double value = NAN;
  double divisor = 1;
  if (const char* rest = std::from_chars(text.data(), end, value).ptr; rest != end)
    std::from_chars(rest + 1, end, divisor);
  return divisor != 0 && std::isfinite(value) ? std::optional(value / divisor) : std::nullopt;
}

bool is_marked(const Json& stream, const char* disposition) {
  return stream.value("disposition", Json::object()).value(disposition, 0) != 0;
}

/// The default stream of a type, or else the first. A song's cover is no video.
const Json* choose_stream(const Json& streams, std::string_view type, Track& track) {
  const Json* chosen = nullptr;
  for (const Json& stream : streams) {
    if (stream.value("codec_type", "") != type || is_marked(stream, "attached_pic")) continue;
    if (chosen != nullptr) ++track.alternatives;
    if (chosen == nullptr || (is_marked(stream, "default") && !is_marked(*chosen, "default"))) chosen = &stream;
  }
  if (chosen == nullptr) return nullptr;
  track.index = chosen->at("index");
  track.codec = chosen->value("codec_name", chosen->value("codec_tag_string", "unknown"));
  return chosen;
}

std::optional<VideoTrack> find_video(const Json& streams) {
  VideoTrack track;
  const Json* stream = choose_stream(streams, "video", track);
  if (stream == nullptr) return {};
  track.size = {stream->value("width", 0), stream->value("height", 0)};
  for (const Json& side_data : stream->value("side_data_list", Json::array())) {
    if (std::abs(side_data.value("rotation", 0LL) % 180) == 90) std::swap(track.size.width, track.size.height);
  }
  for (const char* key : {"avg_frame_rate", "r_frame_rate"}) {
    if (const double rate = number_in(*stream, key).value_or(0); rate > 0) track.declared_rates.push_back(rate);
  }
  return track;
}

std::optional<SoundTrack> find_sound(const Json& streams, bool length_is_a_guess) {
  SoundTrack track;
  const Json* stream = choose_stream(streams, "audio", track);
  if (stream == nullptr) return {};
  track.channels = stream->value("channels", 0);
  track.start = number_in(*stream, "start_time").value_or(0);
  if (!length_is_a_guess) track.seconds = number_in(*stream, "duration");
  return track;
}

}  // namespace

double SoundTrack::delay_after(double origin) const {
  // Encoders put about this much before a track's first sample.
  constexpr double kNegligibleOffset = 0.05;
  return std::abs(start - origin) < kNegligibleOffset ? 0 : start - origin;
}

Recording::Recording(const Media& file) : input(file) {
  const auto probe = input.probe({"-show_entries", kEntries, "-of", "json"});
  std::string text;
  for (std::string line; probe->read_line(line);) text += line;
  const FfmpegLog log = input.finish(*probe);

  const Json found = parse_json(text, fmt::format("ffprobe's report on {}", name()));
  const Json streams = found.value("streams", Json::array());
  const Json format = found.value("format", Json::object());
  container = format.value("format_name", "");
  start = number_in(format, "start_time").value_or(0);
  video = find_video(streams);
  sound = find_sound(streams, log.mentions("Estimating duration"));
  if (!video && !sound) refuse("{} has no frames and no sound; record or export it again", name());
  if (video) check_picture_size(name(), video->size);
}

}  // namespace foveal
