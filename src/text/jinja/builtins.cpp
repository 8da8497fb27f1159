#include "text/jinja/builtins.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "text/jinja/error.h"
#include "text/jinja/print.h"
#include "text/quoted_text.h"

namespace foveal::jinja {
namespace {

Value range(const Value& /*subject*/, const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const bool has_start = !second.is(Value::kUndefined);
  const std::int64_t stop = (has_start ? second : first).integer();
  const std::int64_t step = integer_or(third, 1);
  if (step == 0) reject("a range's step is zero");
  constexpr std::size_t kMostItems = 100'000;  // As in jinja2's sandbox.
  List items;
  for (std::int64_t i = has_start ? first.integer() : 0; step > 0 ? i < stop : i > stop;) {
    if (items.size() == kMostItems) reject("a range is longer than the limit of {} items", kMostItems);
    items.emplace_back(i);
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return items;
}

Value raise_exception(const Value& /*subject*/, const Arguments& arguments) {
  throw Raised(to_text(arguments.bind("message")[0]));
}

Value strftime_now(const Value& /*subject*/, const Arguments& arguments) {
  const std::string format = without_marks(arguments.bind("format")[0].string());
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 1024> text{};
  spend(format.size() + text.size());
  const std::size_t size = std::strftime(text.data(), text.size(), format.c_str(), &local);
  if (size == 0 && !format.empty()) reject("strftime_now's result is empty or longer than {} bytes", text.size());
  return std::string(text.data(), size);
}

constexpr auto kGlobals = std::to_array<NamedBuiltin>({
    {"dict", [](const Value&, const Arguments& arguments) -> Value { return to_dict(arguments); }},
    {"raise_exception", raise_exception},
    {"range", range},
    {"strftime_now", strftime_now},
});

}  // namespace

void Arguments::bind_into(std::span<const std::string_view> names, std::span<Value> values) const {
  if (positional.size() > names.size()) {
    reject("a call has {} arguments, but takes at most {}", positional.size(), names.size());
  }
  std::ranges::copy(positional, values.begin());
  for (const auto& [name, value] : named.entries()) {
    spend(names.size() * name.string().size());
    const std::size_t index = std::ranges::find(names, name.string()) - names.begin();
    if (index == names.size() || index < positional.size()) {
      reject("a call has the unexpected argument '{}'", name.string());
    }
    values[index] = value;
  }
}

Builtin find_builtin(std::span<const NamedBuiltin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &NamedBuiltin::name);
  return found == table.end() ? nullptr : found->run;
}

Builtin find_global(std::string_view name) { return find_builtin(kGlobals, name); }

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  spend(Budget::kStep);
  Builtin filter = find_scalar_filter(name);
  if (filter == nullptr) filter = find_list_filter(name);
  if (filter == nullptr) reject("the filter '{}' is unknown", name);
  return filter(subject, arguments);
}

Dict to_dict(const Arguments& arguments) {
  if (arguments.positional.size() > 1) reject("a mapping is made from at most one other");
  Dict dict;
  for (const Value& source : arguments.positional) {
    if (source.is(Value::kDict)) {
      for (const auto& [key, value] : source.dict().entries()) dict.set(key, value);
      continue;
    }
    for (const Value& pair : source.items()) {
      spend(Budget::kStep);
      if (pair.items().size() != 2) reject("a mapping is made from pairs");
      dict.set(pair.items()[0], pair.items()[1]);
    }
  }
  for (const auto& [name, value] : arguments.named.entries()) dict.set(name, value);
  return dict;
}

std::int64_t integer_or(const Value& value, std::int64_t fallback) {
  return value.is_missing() ? fallback : value.integer();
}

std::int64_t truncate(const Value& number) {
  if (number.is_whole()) return number.integer();
  if (!(std::abs(number.number()) < 0x1p63)) reject("{} does not fit in a 64-bit integer", number.number());
  return static_cast<std::int64_t>(number.number());
}

}  // namespace foveal::jinja
