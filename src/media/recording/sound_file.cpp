#include "media/recording/sound_file.h"

#include <algorithm>
#include <cmath>
#include <system_error>

#include "base/ascii.h"
#include "base/error.h"
#include "media/recording/ffmpeg.h"

namespace foveal {
namespace {

template <int Bytes>
void append_little_endian(std::int64_t value, std::string& out) {
  for (int i = 0; i < Bytes; ++i) out.push_back(static_cast<char>(value >> 8 * i));
}

std::string wav_header(std::int64_t samples, int rate) {
  std::string header = "RIFF";
  append_little_endian<4>(36 + 2 * samples, header);
  header += "WAVEfmt ";
  append_little_endian<4>(16, header);        // The length of this chunk.
  append_little_endian<2>(1, header);         // Whole numbers.
  append_little_endian<2>(1, header);         // Channels.
  append_little_endian<4>(rate, header);      // Samples a second,
  append_little_endian<4>(2 * rate, header);  // bytes a second,
  append_little_endian<2>(2, header);         // bytes a sample,
  append_little_endian<2>(16, header);        // and bits a sample.
  header += "data";
  append_little_endian<4>(2 * samples, header);
  return header;
}

std::string compress(const std::string& wav, SoundFormat format) {
  const char* container = format == SoundFormat::kAac ? "adts" : name_of(format);
  try {
    Process ffmpeg({ffmpeg_program("ffmpeg"), "-nostdin", "-v", "error", "-f", "wav", "-i", "file:/dev/stdin", "-f",
                    container, "-"},
                   *memory_file(wav));
    std::string file;
    char piece[1 << 16];
    while (const std::size_t bytes = ffmpeg.read(piece, sizeof piece)) file.append(piece, bytes);
    const Process::Outcome outcome = ffmpeg.finish();
    if (!outcome.succeeded) fail("ffmpeg cannot write {}: {}; ask for wav", name_of(format), trim(outcome.errors));
    return file;
  } catch (const std::system_error& error) {
    fail("{} needs ffmpeg, which does not start: {}; install it, or ask for wav", name_of(format),
         error.code().message());
  }
}

}  // namespace

std::string encode_sound(std::span<const float> samples, int rate, SoundFormat format) {
  std::string bytes = format == SoundFormat::kPcm16 ? "" : wav_header(std::ssize(samples), rate);
  bytes.reserve(bytes.size() + 2 * samples.size());
  for (const float sample : samples) append_little_endian<2>(std::min(std::lround(sample * 32768), 32767L), bytes);
  return format == SoundFormat::kWav || format == SoundFormat::kPcm16 ? bytes : compress(bytes, format);
}

}  // namespace foveal
