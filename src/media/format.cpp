#include "media/format.h"

#include <algorithm>
#include <array>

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
    {"GIF87a", Format::kGif},
    {"GIF89a", Format::kGif},
    {"BM?????????????\0\0\0"sv, Format::kBmp},  // The zeros end the header's length, and rule out text.
    {"%PDF-", Format::kPdf},
    {"RIFF????AVI ", Format::kVideo},
    {"\x1A\x45\xDF\xA3", Format::kVideo},  // Matroska and WebM
    {"\0\0\x01\xBA"sv, Format::kVideo},    // MPEG
    {"FLV\x01", Format::kVideo},
    {"????moov", Format::kVideo},
    {"????wide", Format::kVideo},
    {"RIFF????WAVE", Format::kSound},
    {"FORM????AIF", Format::kSound},
    {"fLaC", Format::kSound},
    {"OggS", Format::kSound},
    {"#!AMR", Format::kSound},
    {"ID3", Format::kSound},
    {"\xFF\xFB", Format::kSound},  // MP3
    {"\xFF\xF3", Format::kSound},
    {"\xFF\xF1", Format::kSound},  // AAC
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
  return lists("ftypM4A") || lists("ftypM4B") ? Format::kSound : Format::kVideo;
}

}  // namespace

Format detect_format(std::string_view bytes) {
  if (matches(bytes, "\0\0\0?ftyp????"sv)) return detect_brand(bytes);
  for (const Signature& signature : kSignatures) {
    if (matches(bytes, signature.pattern)) return signature.format;
  }
  return bytes.substr(0, 1024).find("<svg") != std::string_view::npos ? Format::kSvg : Format::kUnknown;
}

}  // namespace foveal
