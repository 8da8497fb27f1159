#pragma once

#include <span>
#include <string>

namespace foveal {

/// `kPcm16` is bare samples of 16 bits, little-endian, and `kWav` is those with a header.
enum class SoundFormat { kWav, kPcm16, kFlac, kMp3, kOpus, kAac };

inline constexpr SoundFormat kSoundFormats[] = {SoundFormat::kWav, SoundFormat::kPcm16, SoundFormat::kFlac,
                                                SoundFormat::kMp3, SoundFormat::kOpus,  SoundFormat::kAac};

constexpr const char* name_of(SoundFormat format) {
  constexpr const char* kNames[] = {"wav", "pcm16", "flac", "mp3", "opus", "aac"};
  return kNames[static_cast<int>(format)];
}

/// A file of one channel, from samples between -1 and 1. The compressed formats need ffmpeg.
std::string encode_sound(std::span<const float> samples, int rate, SoundFormat format);

}  // namespace foveal
