#include "media/format.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "text/text_file.h"

namespace foveal {
namespace {

using namespace std::string_view_literals;

/// A `?` stands for any byte.
struct Signature {
  std::string_view pattern;
  Format format;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"\xFF\xD8\xFF", Format::kJpeg},
    {"\x89PNG\r\n\x1A\n", Format::kPng},
    {"RIFF????WEBP", Format::kWebp},
    {"II*\0"sv, Format::kTiff},
    {"MM\0*"sv, Format::kTiff},
    {"II+\0"sv, Format::kTiff},
    {"MM\0+"sv, Format::kTiff},
    {"\0\0\0\x0CjP  \r\n\x87\n"sv, Format::kJpeg2000},
    {"\xFF\x4F\xFF\x51", Format::kJpeg2000},  // A bare codestream
    {"GIF87a", Format::kGif},
    {"GIF89a", Format::kGif},
    {"BM?????????????\0\0\0"sv, Format::kBmp},  // The zeros end the header's length, and rule out text.
    {"RIFF????AVI ", Format::kRecording},
    {"\x1A\x45\xDF\xA3", Format::kRecording},  // Matroska and WebM
    {"\0\0\x01\xBA"sv, Format::kRecording},    // MPEG
    {"\x30\x26\xB2\x75", Format::kRecording},  // WMV and WMA
    {"FLV\x01", Format::kRecording},
    {"\0???moov"sv, Format::kRecording},
    {"\0\0\0?wide"sv, Format::kRecording},
    {"????mdat", Format::kRecording},
    {"RIFF????WAVE", Format::kRecording},
    {"RF64????WAVE", Format::kRecording},
    {"FORM????AIF", Format::kRecording},
    {"caff\0\x01"sv, Format::kRecording},
    {".snd\0"sv, Format::kRecording},
    {"fLaC", Format::kRecording},
    {"OggS", Format::kRecording},
    {"#!AMR", Format::kRecording},
    {"ID3?\0"sv, Format::kRecording},
    {"#EXTM3U", Format::kPlaylist},
    {"ffconcat", Format::kPlaylist},
});

bool matches(std::string_view bytes, std::string_view pattern) {
  return std::ranges::equal(pattern, bytes.substr(0, pattern.size()),
                            [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

/// HEIC, AVIF, MP4 and M4A share one container, whose first box lists the brands that the file conforms to.
Format detect_brand(std::string_view bytes) {
  const std::string_view box = bytes.substr(0, static_cast<unsigned char>(bytes[3]));
  const auto lists = [&](std::string_view brand) { return box.find(brand) != std::string_view::npos; };
  if (lists("avif") || lists("avis")) return Format::kAvif;
  if (lists("heic") || lists("heix") || lists("mif1") || lists("msf1")) return Format::kHeic;
  if (lists("crx ")) return Format::kUnknown;  // Canon's raw photos
  return Format::kRecording;
}

/// MP3 and AAC start with eleven set bits. So does UTF-16's byte order mark, which would mean the unused layer I.
bool starts_with_audio_frame(std::string_view bytes) {
  const auto second = static_cast<unsigned char>(bytes.size() < 2 ? 0 : bytes[1]);
  return bytes.starts_with('\xFF') && second >= 0xE0 && (second & 0x06) != 0x06;
}

/// Its packets start with 0x47, and in a camcorder's files after four bytes of time.
bool is_transport_stream(std::string_view bytes) {
  return std::ranges::any_of(std::array{0U, 4U}, [&](std::size_t lead) {
    return std::ranges::all_of(std::array{0U, 1U, 2U, 3U}, [&](std::size_t packet) {
      const std::size_t at = lead + packet * (188 + lead);
      return at < bytes.size() && bytes[at] == '\x47';
    });
  });
}

}  // namespace

Format detect_format(std::string_view bytes) {
  if (matches(bytes, "\0\0\0?ftyp????"sv)) return detect_brand(bytes);
  for (const Signature& signature : kSignatures) {
    if (matches(bytes, signature.pattern)) return signature.format;
  }
  // The guesses below would take JSON's strings for signatures.
  if (trim(without_bom(bytes).substr(0, kSignatureBytes)).starts_with('{')) return Format::kUnknown;
  // PDF readers allow other bytes before the header, and mail and web software leaves some.
  if (bytes.substr(0, kSignatureBytes).find("%PDF-") != std::string_view::npos) return Format::kPdf;
  if (starts_with_audio_frame(bytes) || is_transport_stream(bytes)) return Format::kRecording;
  return bytes.substr(0, kSignatureBytes).find("<svg") != std::string_view::npos ? Format::kSvg : Format::kUnknown;
}

}  // namespace foveal
