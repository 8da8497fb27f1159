#include "text/schema/scalars.h"

#include <array>
#include <charconv>
#include <map>

#include "base/error.h"

namespace foveal::schema {
namespace {

constexpr std::size_t kMostDigits = 18;
constexpr const char* kNever = "(?!)";

/// Matches the start of an unsigned number that is above `digits`, or with `or_equal` not below.
std::string above(const std::string& digits, bool or_equal) {
  const std::size_t whole = std::min(digits.find('.'), digits.size());
  if (whole > kMostDigits) return kNever;
  std::string ways = kNever;
  std::string prefix;
  for (const char digit : digits.substr(0, 2 * kMostDigits)) {
    if (digit != '.' && digit != '9') ways += fmt::format("|{}[{}-9]", prefix, static_cast<char>(digit + 1));
    prefix += digit == '.' ? std::string("\\.") : std::string(1, digit);
  }
  ways += "|" + prefix;
  if (!or_equal) ways += whole == digits.size() ? R"(\.0*[1-9])" : "0*[1-9]";
  return fmt::format(R"((?:\d{{{}}}|(?=\d{{{}}})(?:{})))", whole + 1, whole, ways);
}

/// Eight groups, of which `::` stands for one or more. An IPv4 address may stand for the last two.
std::string ipv6_pattern(const std::string& ipv4) {
  constexpr const char* kGroup = "[0-9a-fA-F]{1,4}";
  std::string ways = fmt::format("(?:{0}:){{6}}(?:{0}:{0}|{1})", kGroup, ipv4);
  for (int before = 0; before <= 7; ++before) {
    ways += before == 0 ? "|::" : fmt::format("|(?:{}:){{{}}}:", kGroup, before);
    if (before == 7) break;
    const std::string dotted = before > 5 ? kNever : fmt::format("(?:{}:){{0,{}}}{}", kGroup, 5 - before, ipv4);
    ways += fmt::format("(?:(?:{0}:){{0,{1}}}{0}|{2})?", kGroup, 6 - before, dotted);
  }
  return ways;
}

std::map<std::string_view, std::string> known_formats() {
  const std::string leap_year = R"((?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00))";
  const std::string day =
      R"((?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31))";
  const std::string date = R"((?!0000)(?:\d{4}-)" + day + "|" + leap_year + "-02-29)";
  const std::string minute = R"((?:[01]\d|2[0-3]):[0-5]\d)";
  const std::string time = minute + R"(:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-])" + minute + ")";
  const std::string hours = R"(T(?:\d{1,4}H(?:\d{1,4}M(?:\d{1,4}S)?)?|\d{1,4}M(?:\d{1,4}S)?|\d{1,4}S))";
  const std::string days = R"((?:\d{1,4}Y(?:\d{1,4}M(?:\d{1,4}D)?)?|\d{1,4}M(?:\d{1,4}D)?|\d{1,4}D))";
  const std::string octet = R"((?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = "(?:" + octet + R"(\.){3})" + octet;
  const std::string label = "[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*";
  const std::string host = "(?:" + label + R"(\.)*[A-Za-z]+(?:-?[A-Za-z0-9])*)";
  const std::string in_uri = R"((?:[\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*)";
  const auto uuid = [](const char* version, const char* variant) {
    return fmt::format("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-{2}{0}{{3}}-{0}{{12}}", "[0-9a-fA-F]", version, variant);
  };
  return {{"date", date},
          {"time", time},
          {"date-time", date + "T" + time},
          {"duration", "P(?:" + days + "(?:" + hours + ")?|" + hours + R"(|\d{1,4}W))"},
          {"uuid", uuid("[0-9a-fA-F]", "[0-9a-fA-F]")},
          {"uuid4", uuid("4", "[89abAB]")},
          {"ipv4", ipv4},
          {"ipv6", ipv6_pattern(ipv4)},
          {"hostname", host},
          {"email", R"([\w+-]+(?:\.[\w+-]+)*@)" + label + R"(\.)" + host},
          {"uri", "[a-z][a-z0-9+.-]*://" + host + R"((?::\d{1,4})?(?:[/?])" + in_uri + ")?(?:#" + in_uri + ")?"}};
}

}  // namespace

std::string magnitude_of(const Json& number) {
  std::array<char, 1100> buffer;
  const std::string text =
      number.is_number_integer()
          ? number.dump()
          : std::string(
                buffer.data(),
                std::to_chars(buffer.begin(), buffer.end(), number.get<double>(), std::chars_format::fixed).ptr);
  return text.substr(text.starts_with('-') ? 1 : 0);
}

std::string number_pattern(bool is_integer, bool has_bounds) {
  const std::string whole = fmt::format(R"((?:0|[1-9]\d{{0,{}}}))", kMostDigits - 1);
  if (is_integer) return "^(?!-0)-?" + whole + "$";
  if (!has_bounds) return "^-?" + whole + R"((?:\.\d{1,17})?(?:[eE][+-]?\d\d?)?$)";
  return R"(^(?!-0(?:\.0*)?$)-?(?=\d+$|.{1,16}$))" + whole + R"((?:\.\d+)?$)";
}

std::string bound_pattern(const Json& bound, bool is_lower, bool is_exclusive) {
  // An upper bound is the opposite of the lower bound that starts where it ends.
  const bool or_equal = is_lower != is_exclusive;
  const std::string digits = magnitude_of(bound);
  const std::string lower =
      bound.get<double>() >= 0 ? above(digits, or_equal) : fmt::format("(?!-{})", above(digits, !or_equal));
  return fmt::format("^(?{}{})", is_lower ? '=' : '!', lower);
}

std::optional<std::string> format_pattern(std::string_view name) {
  static const std::map<std::string_view, std::string> formats = known_formats();
  if (const auto found = formats.find(name); found != formats.end()) return "^(?:" + found->second + ")$";
  for (const char* other : {"idn-email", "idn-hostname", "iri", "iri-reference", "uri-reference", "uri-template",
                            "json-pointer", "relative-json-pointer", "regex"}) {
    if (name == other) refuse("the format '{}' is not supported", name);
  }
  return {};
}

}  // namespace foveal::schema
