#include "text/schema/json_string.h"

#include <algorithm>
#include <string_view>

#include "text/schema/pattern.h"

namespace foveal::schema {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
constexpr int kSettled = -1;

bool leads_on(const Rule& rule, const TextProgress& from, CharacterRange range) {
  if (range.first > range.last) return false;
  const Automaton& automaton = *rule.automaton;
  for (int kind = automaton.class_of(range.first); kind <= automaton.class_of(range.last); ++kind) {
    if (automaton.distance(automaton.next(from.state, kind)) < rule.most - from.length) return true;
  }
  return false;
}

/// Printable ASCII is never spelt with \u, and no character with more bytes than it needs.
bool can_spell(const Rule& rule, const TextProgress& from, CharacterRange range) {
  const auto within = [&](char32_t first, char32_t last) {
    return leads_on(rule, from, {std::max(first, range.first), std::min(last, range.last)});
  };
  if (from.spelling <= TextProgress::kHexadecimal) return within(0, 0x1F) || within(0x7F, 0xFFFF);
  if (from.spelling == TextProgress::kTwoBytes) return within(0x80, 0x7FF);
  return from.spelling == TextProgress::kThreeBytes ? within(0x800, 0xFFFF) : within(0x10000, kLastCharacter);
}

bool take_whole(const Rule& rule, TextProgress& progress, char32_t code) {
  if (!leads_on(rule, progress, {code, code})) return false;
  progress.state = rule.automaton->next(progress.state, rule.automaton->class_of(code));
  if (rule.most != kUnbounded) ++progress.length;
  return true;
}

/// A character is taken as soon as its class is known, so that the thousands that start alike share one state.
bool narrow(const Rule& rule, TextProgress& progress) {
  if (progress.code != kSettled) {
    const int open_bits = progress.digits_left * (progress.spelling == TextProgress::kHexadecimal ? 4 : 6);
    const char32_t first = progress.code << open_bits;
    const char32_t last = first + (1 << open_bits) - 1;
    if (!can_spell(rule, progress, {first, last})) return false;
    const bool all_can = can_spell(rule, progress, {first, first}) && can_spell(rule, progress, {last, last});
    const bool spans_ascii = first < 0x20 && last >= 0x7F;
    if (all_can && !spans_ascii && rule.automaton->class_of(first) == rule.automaton->class_of(last)) {
      take_whole(rule, progress, first);
      progress.code = kSettled;
    }
  }
  if (progress.digits_left == 0) progress = {progress.state, progress.length};
  return true;
}

bool start_character(const Rule& rule, TextProgress& progress, unsigned char byte) {
  if (rule.kind == Rule::kVerbatim && byte < 0x80) return take_whole(rule, progress, byte);
  if (byte == '\\') {
    progress.spelling = TextProgress::kAfterBackslash;
    return can_spell(rule, progress, {0, kLastCharacter}) ||
           std::ranges::any_of(kEscaped, [&](char32_t code) { return leads_on(rule, progress, {code, code}); });
  }
  if (byte < 0x80) return byte >= 0x20 && byte != '"' && take_whole(rule, progress, byte);
  if (byte < 0xC0 || byte >= 0xF8) return false;
  progress.digits_left = static_cast<std::int16_t>(1 + static_cast<int>(byte >= 0xE0) + static_cast<int>(byte >= 0xF0));
  progress.spelling = static_cast<TextProgress::Spelling>(TextProgress::kTwoBytes + progress.digits_left - 1);
  progress.code = byte & (0x3F >> progress.digits_left);
  return narrow(rule, progress);
}

bool read_escape(const Rule& rule, TextProgress& progress, unsigned char byte) {
  if (byte == 'u') {
    progress.spelling = TextProgress::kHexadecimal;
    progress.digits_left = 4;
    return narrow(rule, progress);
  }
  const std::size_t escape = kEscapeLetters.find(static_cast<char>(byte));
  progress.spelling = TextProgress::kBetween;
  return escape != std::string_view::npos && take_whole(rule, progress, kEscaped[escape]);
}

}  // namespace

bool TextProgress::may_go_on(const Rule& rule) const {
  return spelling != kBetween || leads_on(rule, *this, {0, kLastCharacter});
}

bool TextProgress::read(const Rule& rule, unsigned char byte) {
  if (rule.kind == Rule::kBare) return byte < 0x80 && take_whole(rule, *this, byte);
  if (spelling == kBetween) return start_character(rule, *this, byte);
  if (spelling == kAfterBackslash) return read_escape(rule, *this, byte);
  const bool is_hexadecimal = spelling == kHexadecimal;
  if (is_hexadecimal ? std::isxdigit(byte) == 0 : (byte & 0xC0) != 0x80) return false;
  const int digit = is_hexadecimal ? (byte & 0xF) + (byte > '9' ? 9 : 0) : byte & 0x3F;
  if (code != kSettled) code = code << (is_hexadecimal ? 4 : 6) | digit;
  --digits_left;
  return narrow(rule, *this);
}

}  // namespace foveal::schema
