#include "cli/options/options.h"
#include "media/pages.h"
#include "media/recording/pieces.h"

namespace foveal {

void add_document_options(Command& command, Request& to) {
  command.heading("Media");
  command.number<int>("--max-image-tokens", "For each image; 0 is the model's own limit (default 2048)",
                      to.max_image_tokens, {});
  const auto set_pages = [&](const std::string& value) { to.pages = parse_pages(value, "--pages"); };
  command.text("--pages", "1-3,7", "The pages to take of each PDF or TIFF (default: all)", set_pages, Repeat::kLast);
  const auto set_password = [&](const std::string& value) { to.password = value; };
  command.text("--password", "TEXT", "Opens the PDFs that need one", set_password);
  command.flag("--trim-margins", "Cut the blank border off each page and image, to save tokens", to.trim_margins);
}

void add_part_of_recording_options(Command& command, ClipOptions& to) {
  const auto set_start = [&](const std::string& value) { to.start = parse_seconds("--start", value); };
  const auto set_end = [&](const std::string& value) { to.end = parse_seconds("--end", value); };
  command.text("--start", "TIME", "Where to start in video and sound, as seconds or 1:30", set_start, Repeat::kLast);
  command.text("--end", "TIME", "Where to stop", set_end, Repeat::kLast);
}

void add_speech_options(Command& command, SpeechArguments& to) {
  command.text("--language", "NAME", "The language that is spoken, or its code (default: the model finds it)",
               to.language);
  command.number<double>("--piece-seconds", "The longest piece of a recording (default 30, or 8 for subtitles)",
                         to.piece_seconds, {Cutting::kShortestSeconds, Cutting::kLongestSeconds});
}

void add_media_options(Command& command, Request& to) {
  add_document_options(command, to);
  ClipOptions& clips = to.clips;
  command.number<int>("--max-video-tokens", "For each video's frames; 0 is the model's own limit (default 4096)",
                      clips.max_video_tokens, {});
  command.number<double>("--fps", "Frames to take for each second (default 2, or fewer in a long video)", clips.fps,
                         {.excludes_least = true});
  command.number<int>("--max-frames", "Most frames to take of a video (default 768)", clips.max_frames, {1});
  add_part_of_recording_options(command, clips);
  command.flag("--no-audio", "Leave out a video's sound", [&] { clips.audio = false; });
  command.flag("--no-video", "Leave out a video's frames", [&] { clips.video = false; });
}

void add_voice_options(Command& command, Request& to) {
  const auto set_voice = [&](const std::string& value) {
    if (trim(value).empty()) refuse("--voice is empty; name one, or leave the option out");
    to.voice = value;
  };
  command.text("--voice", "NAME", "Of a model that speaks (default: its usual one)", set_voice, Repeat::kLast);
  command.number<float>("--voice-temperature", "For the speech; 0 is greedy (default: the model's)",
                        to.voice_temperature, {});
}

}  // namespace foveal
