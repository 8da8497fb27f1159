// SmolVLM2 sees a video as one tile for each frame. A sentence gives the number of frames and the video's length, and
// each frame comes after its time.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "families/idefics3/processor/processor.h"
#include "families/idefics3/processor/tiler.h"

namespace foveal::idefics3 {
namespace {

constexpr int kMostSettingFrames = 100'000;

/// As the num2words package writes it, for a number from 1 to 999,999.
std::string in_words(int number) {
  constexpr const char* kSmall[] = {"",         "one",     "two",     "three",     "four",     "five",    "six",
                                    "seven",    "eight",   "nine",    "ten",       "eleven",   "twelve",  "thirteen",
                                    "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
  constexpr const char* kTens[] = {"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"};
  if (number < 20) return kSmall[number];
  if (number < 100) return kTens[number / 10 - 2] + (number % 10 > 0 ? "-" + in_words(number % 10) : "");
  const int unit = number < 1000 ? 100 : 1000;
  const std::string start = in_words(number / unit) + (unit == 100 ? " hundred" : " thousand");
  const int rest = number % unit;
  return rest == 0 ? start : start + (rest < 100 ? " and " : ", ") + in_words(rest);
}

/// As Python prints a timedelta.
std::string as_duration(std::int64_t seconds) {
  const std::int64_t days = seconds / 86400;
  const std::string time = fmt::format("{}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return days == 0 ? time : fmt::format("{} day{}, {}", days, days == 1 ? "" : "s", time);
}

std::string frame_heading(const VideoLayout& layout, int frame) {
  const auto seconds = static_cast<std::int64_t>(static_cast<double>(layout.ticks[frame]) / layout.excerpt.rate);
  return fmt::format("\nFrame from {:02}:{:02}:", seconds / 60, seconds % 60);
}

/// Evenly from the first to the last, rounded down, and none twice.
std::vector<std::int64_t> spread_over(std::int64_t first, std::int64_t last, int frames) {
  const double step = static_cast<double>(last - first) / std::max(frames - 1, 1);
  std::vector<std::int64_t> taken(frames);
  for (int i = 0; i < frames; ++i) taken[i] = static_cast<std::int64_t>(i * step + static_cast<double>(first));
  if (frames > 1) taken.back() = last;
  taken.erase(std::unique(taken.begin(), taken.end()), taken.end());
  return taken;
}

class TiledVideo final : public VideoProcessor {
 public:
  TiledVideo(const Settings& processor, const Settings& config, const Tokenizer& tokenizer)
      : tiler_(processor, config), tokenizer_(tokenizer), placeholder_(tokenizer.added(kPlaceholder)) {
    // The release has these in `video_sampling`, which wins. transformers also saves them beside it.
    const Settings sampling = processor.with_defaults(R"({"video_sampling": {}})").section("video_sampling");
    usual_fps_ = sampling.get("fps", processor.get("fps", 1.0));
    if (usual_fps_ <= 0) (sampling.has("fps") ? sampling : processor).refuse_field("fps", "above 0");
    most_frames_ =
        sampling.count("max_frames", kMostSettingFrames, processor.count("num_frames", kMostSettingFrames, 64));
    if (sampling.has("video_size")) edge_ = sampling.section("video_size").count("longest_edge", kMaxEdge);
    if (processor.has("size")) edge_ = processor.section("size").count("longest_edge", kMaxEdge);
  }

  std::string_view placeholder() const override { return kPlaceholder; }
  std::string_view marker() const override { return "<video>"; }

  VideoLayout lay_out(std::string_view name, Size /*source*/, const Excerpt& excerpt,
                      const ClipOptions& options) const override {
    const int budget = options.max_video_tokens;
    if (budget > 0 && budget < tiler_.tokens()) {
      refuse("a frame of {} takes {} tokens in this model, but `max_video_tokens` is {}; raise it", name,
             tiler_.tokens(), budget);
    }
    const double fps = options.fps.value_or(usual_fps_);
    const int wanted = options.max_frames.value_or(most_frames_);
    const int most = budget > 0 ? std::min(wanted, budget / tiler_.tokens()) : wanted;

    VideoLayout layout{.excerpt = excerpt,
                       .ticks = choose_ticks(excerpt, fps, most),
                       .fps = fps,
                       .size = {tiler_.side(), tiler_.side()},
                       .grid = tiler_.grid()};
    layout.groups = static_cast<int>(layout.ticks.size());
    layout.over_budget = std::ssize(choose_ticks(excerpt, fps, wanted)) > layout.groups;

    // The frames' times count from the start of the file, so the length does too.
    const double end = static_cast<double>(excerpt.first + excerpt.ticks) / excerpt.rate;
    // The placeholder stands for all from the first tile to the last. The text around it joins the template's own.
    layout.as_text = fmt::format(
        "You are provided the following series of {} frames from a {} [H:MM:SS] video.\n{}{}\n\n",
        in_words(layout.groups), as_duration(static_cast<std::int64_t>(end)), frame_heading(layout, 0), kPlaceholder);
    return layout;
  }

  Image resize_frame(const Image& frame, const VideoLayout& layout) const override {
    return tiler_.stretch(frame, edge_, layout.size);
  }

  int text_tokens(const VideoLayout& layout, bool /*has_sound*/) const override {
    return static_cast<int>(tokens_of_frames(layout).size()) - layout.groups;
  }

  void append(const VideoLayout& layout, const Frames& frames, Sound* /*sound*/, Prompt& prompt) const override {
    auto frame = frames.begin();
    for (const TokenId token : tokens_of_frames(layout)) {
      token == placeholder_ ? prompt.append_in_line(tiler_.cutter(*frame++), token, tiler_.tokens())
                            : prompt.append_text(token);
    }
  }

 private:
  static std::vector<std::int64_t> choose_ticks(const Excerpt& excerpt, double fps, int most) {
    const int frames = static_cast<int>(std::clamp<double>(std::nearbyint(fps * excerpt.seconds()), 1, most));
    std::int64_t first = 0;
    std::int64_t last = excerpt.ticks - 1;
    // The reference leaves out the first and the last second of a video that it counts as long.
    const auto inner_first = static_cast<std::int64_t>(excerpt.rate);
    const auto inner_last = static_cast<std::int64_t>(static_cast<double>(excerpt.ticks) - excerpt.rate);
    if (excerpt.seconds() - 2 > most * fps && inner_first < inner_last) {
      first = inner_first;
      last = inner_last;
    }
    std::vector<std::int64_t> ticks = spread_over(first, last, frames);
    for (std::int64_t& tick : ticks) tick += excerpt.first;
    return ticks;
  }

  /// With one placeholder for each frame.
  std::vector<TokenId> tokens_of_frames(const VideoLayout& layout) const {
    std::string text(kOverview);
    for (int frame = 1; frame < layout.groups; ++frame) text.append(frame_heading(layout, frame)).append(kOverview);
    return tokenizer_.encode(text);
  }

  Tiler tiler_;
  const Tokenizer& tokenizer_;
  TokenId placeholder_;
  double usual_fps_ = 0;
  int most_frames_ = 0;
  int edge_ = kUsualEdge;
};

}  // namespace

std::unique_ptr<VideoProcessor> load_video(const Settings& processor, const Settings& config,
                                           const Tokenizer& tokenizer) {
  return std::make_unique<TiledVideo>(processor, config, tokenizer);
}

}  // namespace foveal::idefics3
