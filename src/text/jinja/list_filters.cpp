// Filters on whatever can be looped over.

#include <algorithm>
#include <charconv>
#include <map>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"

namespace foveal::jinja {
namespace {

List items_of(const Value& subject) {
  List items = iterate(subject).items();
  spend(items.size() * Budget::kStep);
  return items;
}

/// Follows a path such as "function.name" or "0". With no path, gives the item. `fallback` replaces any
/// step that is undefined.
Value follow(Value item, const Value& path, const Value& fallback = {}) {
  if (path.is_missing()) return item;
  const auto take = [&](const Value& key) {
    const Value next = get_item(item, key);
    return next.is(Value::kUndefined) && !fallback.is_missing() ? fallback : next;
  };
  if (!path.is(Value::kString)) return take(path);
  for (const Value& step : split(path.string(), ".", -1, Side::kLeft)) {
    const std::string_view text = step.string();
    std::int64_t index = 0;
    const bool is_index = !text.empty() && std::from_chars(text.begin(), text.end(), index).ptr == text.end();
    item = take(is_index ? Value(index) : step);
  }
  return item;
}

Value sort_key(const Value& item, const Value& path, const Value& case_sensitive) {
  Value key = follow(item, path);
  return key.is(Value::kString) && !case_sensitive.is_true() ? change_case(key.string(), Case::kLower) : key;
}

List sorted(const List& items, const Value& path, const Value& case_sensitive, bool reverse) {
  // A tree stays sound when NaN breaks the order, which std::sort does not promise.
  const auto before = [reverse](const Value& a, const Value& b) { return holds(a, reverse ? ">" : "<", b); };
  std::multimap<Value, const Value*, decltype(before)> order(before);
  for (const Value& item : items) order.emplace(sort_key(item, path, case_sensitive), &item);
  List result;
  for (const auto& [key, item] : order) result.push_back(*item);
  return result;
}

Value sort(const Value& subject, const Arguments& arguments) {
  const auto [reverse, case_sensitive, path] = arguments.bind("reverse", "case_sensitive", "attribute");
  return sorted(items_of(subject), path, case_sensitive, reverse.is_true());
}

Value dictsort(const Value& subject, const Arguments& arguments) {
  const auto [case_sensitive, by, reverse] = arguments.bind("case_sensitive", "by", "reverse");
  return sorted(entries_of(subject.dict()), equal(by, "value") ? 1 : 0, case_sensitive, reverse.is_true());
}

template <bool kLargest>
Value extreme(const Value& subject, const Arguments& arguments) {
  const auto [case_sensitive, path] = arguments.bind("case_sensitive", "attribute");
  const List items = sorted(items_of(subject), path, case_sensitive, kLargest);
  return items.empty() ? Value::undefined(kLargest ? "max" : "min") : items.front();
}

Value unique(const Value& subject, const Arguments& arguments) {
  const auto [case_sensitive, path] = arguments.bind("case_sensitive", "attribute");
  Dict seen;
  List items;
  Reservation memory;
  for (const Value& item : items_of(subject)) {
    const Value key = sort_key(item, path, case_sensitive);
    if (seen.find(key) != nullptr) continue;
    memory.grow(kEntryBytes + to_repr(key).size());
    seen.set(key, {});
    items.push_back(item);
  }
  return {std::move(items), Value::kGenerator};
}

/// The arguments after the first `count`.
Arguments rest_of(const Arguments& arguments, std::size_t count) {
  return {List(arguments.positional.begin() + static_cast<std::ptrdiff_t>(count), arguments.positional.end()),
          arguments.named};
}

Value map(const Value& subject, const Arguments& arguments) {
  List items = subject.is_true() ? items_of(subject) : List();
  if (arguments.positional.empty()) {
    const auto [path, fallback] = arguments.bind("attribute", "default");
    if (path.is_missing()) reject("map needs a filter or an attribute");
    for (Value& item : items) item = follow(item, path, fallback);
  } else {
    // `map('map', 'map', ...)` recurses once for each argument.
    constexpr std::size_t kMostArguments = 32;
    if (arguments.positional.size() > kMostArguments) reject("map takes at most {} arguments", kMostArguments);
    const Arguments rest = rest_of(arguments, 1);
    for (Value& item : items) item = apply_filter(arguments.positional[0].string(), item, rest);
  }
  return {std::move(items), Value::kGenerator};
}

template <bool kKeep, bool kByAttribute>
Value select(const Value& subject, const Arguments& arguments) {
  const List& given = arguments.positional;
  if (kByAttribute && given.empty()) reject("selectattr and rejectattr need an attribute");
  constexpr std::size_t kTest = kByAttribute ? 1 : 0;
  const bool has_test = given.size() > kTest;
  const Arguments rest = has_test ? rest_of(arguments, kTest + 1) : Arguments();
  List items = subject.is_true() ? items_of(subject) : List();
  std::erase_if(items, [&](const Value& item) {
    const Value tested = kByAttribute ? follow(item, given[0]) : item;
    return (has_test ? apply_test(given[kTest].string(), tested, rest) : tested.is_true()) != kKeep;
  });
  return {std::move(items), Value::kGenerator};
}

Value join(const Value& subject, const Arguments& arguments) {
  const auto [given_separator, path] = arguments.bind("d", "attribute");
  const std::string separator = to_text(given_separator);
  std::string_view before;
  TextBuilder out;
  for (const Value& item : items_of(subject)) out << std::exchange(before, separator) << to_text(follow(item, path));
  return out.take();
}

Value sum(const Value& subject, const Arguments& arguments) {
  const auto [path, start] = arguments.bind("attribute", "start");
  Value total = start.is(Value::kUndefined) ? Value(0) : start;
  for (const Value& item : items_of(subject)) total = combine(total, "+", follow(item, path));
  return total;
}

template <bool kLast>
Value end_item(const Value& subject, const Arguments& /*arguments*/) {
  const Value list = iterate(subject);
  if (list.items().empty()) return Value::undefined(kLast ? "last" : "first");
  return kLast ? list.items().back() : list.items().front();
}

Value reverse(const Value& subject, const Arguments& /*arguments*/) {
  if (subject.is(Value::kString)) return get_slice(subject, Value::none(), Value::none(), -1);
  List items = items_of(subject);
  std::ranges::reverse(items);
  return {std::move(items), Value::kGenerator};
}

Value items(const Value& subject, const Arguments& /*arguments*/) {
  return {subject.is(Value::kUndefined) ? List() : entries_of(subject.dict()), Value::kGenerator};
}

Value count(const Value& subject, const Arguments& /*arguments*/) { return length(subject); }

Value list(const Value& subject, const Arguments& /*arguments*/) { return items_of(subject); }

constexpr auto kListFilters = std::to_array<NamedBuiltin>({
    {"count", count},
    {"dictsort", dictsort},
    {"first", end_item<false>},
    {"items", items},
    {"join", join},
    {"last", end_item<true>},
    {"length", count},
    {"list", list},
    {"map", map},
    {"max", extreme<true>},
    {"min", extreme<false>},
    {"reject", select<false, false>},
    {"rejectattr", select<false, true>},
    {"reverse", reverse},
    {"select", select<true, false>},
    {"selectattr", select<true, true>},
    {"sort", sort},
    {"sum", sum},
    {"unique", unique},
});

}  // namespace

Builtin find_list_filter(std::string_view name) { return find_builtin(kListFilters, name); }

}  // namespace foveal::jinja
