#include "text/schema/multiples.h"

#include <algorithm>
#include <string>

#include "base/error.h"

namespace foveal::schema {
namespace {

/// Each remainder is a state, for each length that a number can have.
constexpr std::size_t kMostStepDigits = 4;
/// No number is written with as many digits, so a longer run of zeros in a step changes nothing.
constexpr int kMostStepZeros = 30;

/// What long division has left of the digits so far.
struct Division {
  static constexpr int kRadix = kMostStepZeros + 2;

  static Division of(std::int64_t count) {
    return {count / kRadix / kRadix, static_cast<int>(count / kRadix % kRadix), static_cast<int>(count % kRadix) - 1};
  }
  std::int64_t count() const { return (remainder * kRadix + zeros) * kRadix + places + 1; }

  std::int64_t remainder = 0;
  int zeros = 0;    ///< At the end, up to as many as the step has. They are not yet in the remainder.
  int places = -1;  ///< After the point, up to as many as the step has. Negative before the point.
};

/// `digits`, with either zeros after them or some of them after the point.
struct DecimalStep {
  std::int64_t shifted(std::int64_t remainder, int times) const {
    for (int i = 0; i < times; ++i) remainder = remainder * 10 % digits;
    return remainder;
  }

  std::int64_t next(Division so_far, char32_t code) const {
    if (code == '-') return so_far.count();
    if (code == '.') return Division{so_far.remainder, so_far.zeros, 0}.count();
    if (code < '0' || code > '9') return Tally::kNever;
    if (so_far.places == places) return code == '0' ? so_far.count() : Tally::kNever;
    if (so_far.places >= 0) ++so_far.places;
    if (code != '0')
      return Division{(shifted(so_far.remainder, so_far.zeros + 1) + code - '0') % digits, 0, so_far.places}.count();
    if (so_far.zeros < zeros) return Division{so_far.remainder, so_far.zeros + 1, so_far.places}.count();
    return Division{shifted(so_far.remainder, 1), zeros, so_far.places}.count();
  }

  bool divides(Division number) const {
    return number.zeros == zeros && shifted(number.remainder, places - std::max(number.places, 0)) == 0;
  }

  std::int64_t digits;
  int zeros;
  int places;
};

DecimalStep decimal_step(std::string_view text) {
  const int point = static_cast<int>(std::min(text.find('.'), text.size()));
  std::string digits(text);
  std::erase(digits, '.');
  digits.erase(digits.find_last_not_of('0') + 1);
  const int exponent = point - static_cast<int>(digits.size());
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.size() > kMostStepDigits) refuse("it has more significant digits than the limit of {}", kMostStepDigits);
  return {std::stoll(digits), std::clamp(exponent, 0, kMostStepZeros), std::clamp(-exponent, 0, kMostStepZeros)};
}

}  // namespace

Tally multiples_of(std::string_view step) {
  const DecimalStep decimal = decimal_step(step);
  // Zero is a multiple of anything, so the count starts with all the zeros that are needed.
  return {.start = Division{.zeros = decimal.zeros}.count(),
          .next = [decimal](std::int64_t count, char32_t code) { return decimal.next(Division::of(count), code); },
          .is_final = [decimal](std::int64_t count) { return decimal.divides(Division::of(count)); },
          .characters = "-.0123456789"};
}

}  // namespace foveal::schema
