#include "jobs/piece_source.h"

#include "base/error.h"
#include "engine/await_result.h"

namespace foveal::jobs {

Media PieceSource::read(const Source& source, const PieceSpan& span) {
  if (!reader_ || &source != source_ || span.first < reader_->position()) {
    reader_.reset();
    recording_ = std::make_unique<Recording>(open_sound(Media::from_file(source.path)));
    reader_ = std::make_unique<SampleReader>(*recording_, recording_->sound.value_or(SoundTrack()), Media::kSampleRate);
    source_ = &source;
  }
  std::vector<float> samples;
  samples.reserve(span.count);
  reader_->read(span.first, span.count, samples, [&] {
    if (stopping_) throw Stopped();
  });
  if (std::ssize(samples) != span.count) fail("{} has changed while it was read; run the command again", source.path);
  return {.name = span.name_in(id_of_file(source.path)),
          .samples = std::make_shared<const std::vector<float>>(std::move(samples))};
}

}  // namespace foveal::jobs
