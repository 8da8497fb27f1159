#include "media/recording/frames.h"

#include <algorithm>

#include "base/error.h"
#include "media/decoder_memory.h"

namespace foveal {
namespace {

/// Starting ffmpeg again takes about as long as decoding this many pixels.
constexpr std::int64_t kPixelsPerStart = 60'000'000;
// ffmpeg holds about a dozen frames. The figures are from H.264 at 4K and 8K.
constexpr std::int64_t kBytesOfFfmpeg = 64'000'000;
constexpr std::int64_t kBytesPerPixel = 32;
/// Keeps the list of frames within what one argument can hold.
constexpr std::size_t kMostFramesPerRun = 1024;

/// Reads frames by their numbers. One run of ffmpeg gives those that lie close together, and the next seeks ahead.
class FrameReader {
 public:
  FrameReader(const Recording& recording, const VideoTrack& track, const Timeline& timeline)
      : recording_(recording),
        track_(track),
        timeline_(timeline),
        // Other containers have no index, and a seek in them can land anywhere.
        can_seek_(timeline.has_times() &&
                  (recording.container.starts_with("mov") || recording.container.starts_with("matroska"))) {}

  /// The first of `wanted`, as many as one run should give.
  std::span<const int> next_run(std::span<const int> wanted) const {
    std::size_t count = 1;
    while (count < std::min(wanted.size(), kMostFramesPerRun) &&
           (start_of(wanted[count]) - wanted[count - 1]) * track_.size.area() < kPixelsPerStart) {
      ++count;
    }
    return wanted.first(count);
  }

  /// Calls `take` with each frame that arrives. Gives the first error that the decoder went on from, if any.
  std::string read(std::span<const int> run, const std::function<void(const Image&)>& take) const {
    FfmpegInput::Options input = {"-copyts", "-reinit_filter", "0"};
    const int start = start_of(run.front());
    if (start > 0) {
      input.insert(input.end(), {"-noaccurate_seek", "-seek_timestamp", "1", "-ss", time_of(start, 0)});
    }
    const Size size = track_.size;
    // Renumbered at one a second, no frame is dropped or doubled to keep a rate.
    const std::string filters =
        fmt::format("select='{}',settb=1,setpts=N,scale={}:{}", selection(run, 0), size.width, size.height);
    const auto decoder = recording_.input.decode(
        input, {"-map", fmt::format("0:{}", track_.index), "-vf", filters, "-r", "1", "-frames:v",
                std::to_string(run.size()), "-pix_fmt", "rgb24", "-f", "rawvideo", "pipe:1"});
    for (Image frame(size); decoder->read(frame.row(0), frame.bytes()) == frame.bytes();) take(frame);
    const std::string error = recording_.input.finish(*decoder, track_.codec).first_error();
    // After a seek, frames that are shown before the key frame may miss the ones that they refer to.
    const bool is_from_seeking = error.find("ref") != std::string::npos || error.find("POC") != std::string::npos;
    return start > 0 && is_from_seeking ? "" : error;
  }

 private:
  /// The frame that decoding must start from.
  int start_of(int frame) const {
    if (!can_seek_) return 0;
    while (frame > 0 && !timeline_.frames()[frame].is_key) --frame;
    return frame;
  }

  std::string time_of(int frame, double lead) const {
    return fmt::format("{:.6f}", timeline_.frames()[frame].time - lead);
  }

  /// An expression that holds once the next wanted frame has come. It is a balanced tree, as ffmpeg limits the depth.
  std::string selection(std::span<const int> run, std::size_t before) const {
    constexpr double kRounding = 1e-5;
    if (run.size() == 1) {
      return timeline_.has_times() ? fmt::format("gte(t,{})", time_of(run[0], kRounding))
                                   : fmt::format("gte(n,{})", run[0]);
    }
    const std::size_t half = run.size() / 2;
    return fmt::format("if(lt(selected_n,{}),{},{})", before + half, selection(run.first(half), before),
                       selection(run.subspan(half), before + half));
  }

  const Recording& recording_;
  const VideoTrack& track_;
  const Timeline& timeline_;
  bool can_seek_;
};

}  // namespace

Frames read_frames(const Recording& recording, const VideoTrack& track, const Timeline& timeline,
                   std::span<const std::int64_t> ticks, const std::function<Image(const Image&)>& shrink,
                   const DecodeReport& report) {
  std::vector<int> wanted;
  for (const std::int64_t tick : ticks) {
    if (const int frame = timeline.frame_at(tick); wanted.empty() || frame != wanted.back()) wanted.push_back(frame);
  }

  const DecoderMemory memory(kBytesOfFfmpeg + kBytesPerPixel * track.size.area(), report);
  const FrameReader reader(recording, track, timeline);
  Frames decoded;
  std::string flaw;
  while (decoded.size() < wanted.size()) {
    const std::span<const int> run = reader.next_run(std::span(wanted).subspan(decoded.size()));
    const std::size_t end = decoded.size() + run.size();
    const std::string error = reader.read(run, [&](const Image& frame) {
      decoded.push_back(std::make_shared<const Image>(shrink(frame)));
      report.progress(static_cast<double>(decoded.size()) / static_cast<double>(wanted.size()));
    });
    if (flaw.empty()) flaw = error;
    if (decoded.size() == end) continue;
    // A packet need not give a frame, so the very last may be missing from an intact file.
    if (decoded.empty() || decoded.size() + 1 < wanted.size()) {
      recording.input.refuse_damaged(error.empty() ? "some of its frames are missing" : error);
    }
    decoded.push_back(decoded.back());
    if (flaw.empty()) flaw = "its last frame is missing";
  }
  if (!flaw.empty()) {
    report.notices.push_back(fmt::format("{} has a flaw ({}), so parts of it may look wrong", recording.name(), flaw));
  }

  Frames frames;
  for (const std::int64_t tick : ticks) {
    frames.push_back(decoded[std::ranges::lower_bound(wanted, timeline.frame_at(tick)) - wanted.begin()]);
  }
  return frames;
}

}  // namespace foveal
