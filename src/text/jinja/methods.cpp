// Python's methods. Those that change a list or a mapping are missing, as in transformers' sandbox.

#include <algorithm>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/format.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"
#include "text/quoted_text.h"

namespace foveal::jinja {
namespace {

bool has_affix(const Value& text, const Value& affix, Side side) {
  spend(Budget::kStep + text.string().size() + affix.string().size());
  const Unmarked whole(text.string());
  const Unmarked part(affix.string());
  return side == Side::kLeft ? whole.text().starts_with(part.text()) : whole.text().ends_with(part.text());
}

template <Side kSide>
Value has_any_affix(const Value& self, const Arguments& arguments) {
  const auto [affix] = arguments.bind("affix");
  if (!affix.is(Value::kTuple)) return has_affix(self, affix, kSide);
  return std::ranges::any_of(affix.items(), [&](const Value& each) { return has_affix(self, each, kSide); });
}

template <Side kSide>
Value remove_affix(const Value& self, const Arguments& arguments) {
  const auto [affix] = arguments.bind("affix");
  if (!has_affix(self, affix, kSide)) return self;
  if (kSide == Side::kLeft) return get_slice(self, length(affix), Value::none(), 1);
  return get_slice(self, 0, length(self) - length(affix), 1);
}

template <Side kSide>
Value strip_method(const Value& self, const Arguments& arguments) {
  return strip(self.string(), kSide, arguments.bind("chars")[0]);
}

template <Side kSide>
Value split_method(const Value& self, const Arguments& arguments) {
  const auto [separator, most] = arguments.bind("sep", "maxsplit");
  return split(self.string(), separator, integer_or(most, -1), kSide);
}

template <Side kSide>
Value partition(const Value& self, const Arguments& arguments) {
  const auto [separator] = arguments.bind("sep");
  List parts = split(self.string(), separator.string(), 1, kSide);
  if (parts.size() == 2) {
    parts.insert(parts.begin() + 1, separator);
  } else {
    parts.insert(kSide == Side::kLeft ? parts.end() : parts.begin(), 2, "");
  }
  return {std::move(parts), Value::kTuple};
}

template <Side kSide>
Value find(const Value& self, const Arguments& arguments) {
  const std::vector<Span> spans = find_all(self.string(), arguments.bind("sub")[0].string(), 1, kSide);
  return spans.empty() ? -1 : length(self.string().substr(0, spans[0].begin));
}

template <Case kStyle>
Value case_method(const Value& self, const Arguments& /*arguments*/) {
  return change_case(self.string(), kStyle);
}

Value replace_method(const Value& self, const Arguments& arguments) {
  const auto [old_text, new_text, count] = arguments.bind("old", "new", "count");
  return replace(self.string(), old_text.string(), new_text.string(), integer_or(count, -1));
}

Value join_method(const Value& self, const Arguments& arguments) {
  return apply_filter("join", arguments.bind("iterable")[0], {{self}});
}

Value format_method(const Value& self, const Arguments& arguments) {
  return format_with_braces(self.string(), arguments);
}

Value splitlines(const Value& self, const Arguments& arguments) {
  return split_lines(self.string(), arguments.bind("keepends")[0].is_true());
}

Value count_method(const Value& self, const Arguments& arguments) {
  const auto [wanted] = arguments.bind("value");
  if (self.is(Value::kString)) return std::ssize(find_all(self.string(), wanted.string()));
  return std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
}

Value index(const Value& self, const Arguments& arguments) {
  if (self.is(Value::kString)) {
    if (Value position = find<Side::kLeft>(self, arguments); position.integer() >= 0) return position;
  } else {
    const auto [wanted] = arguments.bind("value");
    const auto found = std::ranges::find_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
    if (found != self.items().end()) return found - self.items().begin();
  }
  reject("index() did not find its argument");
}

Value get(const Value& self, const Arguments& arguments) {
  const auto [key, fallback] = arguments.bind("key", "default");
  if (const Value* found = self.dict().find(key)) return *found;
  return arguments.positional.size() < 2 ? Value::none() : fallback;
}

Value values(const Value& self, const Arguments& /*arguments*/) {
  List items;
  for (const auto& entry : self.dict().entries()) items.push_back(entry.second);
  return items;
}

Value cycle(const Value& self, const Arguments& arguments) {
  if (arguments.positional.empty()) reject("loop.cycle needs values to cycle through");
  return arguments.positional[self.loop_index() % arguments.positional.size()];
}

constexpr auto kStringMethods = std::to_array<NamedBuiltin>({
    {"capitalize", case_method<Case::kCapitalize>},
    {"count", count_method},
    {"endswith", has_any_affix<Side::kRight>},
    {"find", find<Side::kLeft>},
    {"format", format_method},
    {"index", index},
    {"join", join_method},
    {"lower", case_method<Case::kLower>},
    {"lstrip", strip_method<Side::kLeft>},
    {"partition", partition<Side::kLeft>},
    {"removeprefix", remove_affix<Side::kLeft>},
    {"removesuffix", remove_affix<Side::kRight>},
    {"replace", replace_method},
    {"rfind", find<Side::kRight>},
    {"rpartition", partition<Side::kRight>},
    {"rsplit", split_method<Side::kRight>},
    {"rstrip", strip_method<Side::kRight>},
    {"split", split_method<Side::kLeft>},
    {"splitlines", splitlines},
    {"startswith", has_any_affix<Side::kLeft>},
    {"strip", strip_method<Side::kBoth>},
    {"title", case_method<Case::kTitleMethod>},
    {"upper", case_method<Case::kUpper>},
});

constexpr auto kListMethods = std::to_array<NamedBuiltin>({{"count", count_method}, {"index", index}});

constexpr auto kDictMethods = std::to_array<NamedBuiltin>({
    {"copy", [](const Value& self, const Arguments&) { return self; }},
    {"get", get},
    {"items", [](const Value& self, const Arguments&) { return Value(entries_of(self.dict())); }},
    {"keys", [](const Value& self, const Arguments&) { return iterate(self); }},
    {"values", values},
});

}  // namespace

Builtin find_method(const Value& self, std::string_view name) {
  if (self.is(Value::kString)) return find_builtin(kStringMethods, name);
  if (self.is(Value::kDict)) return find_builtin(kDictMethods, name);
  if (self.is(Value::kList) || self.is(Value::kTuple)) return find_builtin(kListMethods, name);
  return self.is(Value::kLoop) && name == "cycle" ? cycle : nullptr;
}

}  // namespace foveal::jinja
