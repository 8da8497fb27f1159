#include "foveal/transcribe.h"

#include <deque>
#include <future>

#include "base/error.h"
#include "text/transcript_writer.h"
#include "transcribe/piece_reader.h"

namespace foveal {

Transcription transcribe(Engine& engine, const Media& recording, const TranscribeOptions& options,
                         const std::function<void(double)>& on_progress,
                         const std::function<void(const Segment&)>& on_segment) {
  constexpr int kMostAtOnce = 256;
  if (options.parallel < 1 || options.parallel > kMostAtOnce) {
    refuse("`parallel` is {}, but must be from 1 to {}", options.parallel, kMostAtOnce);
  }
  std::atomic<bool> stopping = false;
  const PieceReader reader(engine, options, stopping);
  double done = 0;
  const auto report = [&] {
    if (on_progress) on_progress(done);
  };
  PieceCutter cutter(recording, cutting_of(options), report);

  std::vector<Segment> segments;
  std::deque<std::future<Segment>> in_flight;
  const auto finish_oldest = [&] {
    while (in_flight.front().wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) report();
    segments.push_back(in_flight.front().get());
    in_flight.pop_front();
    done = cutter.share_before(segments.back().end);
    if (on_segment) on_segment(segments.back());
  };
  try {
    while (std::optional<PieceCutter::Piece> piece = cutter.next()) {
      in_flight.push_back(std::async(std::launch::async, &PieceReader::read, &reader, *std::move(piece)));
      if (std::ssize(in_flight) == options.parallel) finish_oldest();
    }
    while (!in_flight.empty()) finish_oldest();
  } catch (...) {
    stopping = true;
    throw;
  }
  Transcription whole = transcription_of(std::move(segments));
  whole.notices.insert(whole.notices.begin(), cutter.notices().begin(), cutter.notices().end());
  return whole;
}

std::string format_transcript(const std::vector<Segment>& segments, TranscriptFormat format) {
  return TranscriptWriter::whole(segments, format);
}

}  // namespace foveal
