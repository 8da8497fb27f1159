#include "text/jinja/access.h"

#include <algorithm>

#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"

namespace foveal::jinja {
namespace {

Value loop_attribute(const Value& loop, const std::string& name) {
  const std::int64_t index = loop.loop_index();
  const std::int64_t count = std::ssize(loop.items());
  if (name == "index0") return index;
  if (name == "index") return index + 1;
  if (name == "revindex0") return count - index - 1;
  if (name == "revindex") return count - index;
  if (name == "first") return index == 0;
  if (name == "last") return index == count - 1;
  if (name == "length") return count;
  if (name == "depth0") return 0;
  if (name == "depth") return 1;
  if (name == "previtem" && index > 0) return loop.items()[index - 1];
  if (name == "nextitem" && index < count - 1) return loop.items()[index + 1];
  return Value::undefined(name);
}

/// The indices that a slice takes from a sequence.
struct Stride {
  Stride(std::int64_t size, const Value& start, const Value& stop, const Value& given_step)
      : step(given_step.is(Value::kNone) ? 1 : std::clamp(given_step.integer(), -size - 1, size + 1)) {
    if (step == 0) reject("a slice's step is zero");
    const std::int64_t least = step > 0 ? 0 : -1;
    const std::int64_t most = size + least;
    const auto bound = [&](const Value& value, std::int64_t fallback) {
      if (value.is(Value::kNone)) return fallback;
      return std::clamp(value.integer() + (value.integer() < 0 ? size : 0), least, most);
    };
    first = bound(start, step > 0 ? least : most);
    end = bound(stop, step > 0 ? most : least);
  }

  bool includes(std::int64_t index) const { return step > 0 ? index < end : index > end; }

  std::int64_t step;
  std::int64_t first;
  std::int64_t end;
};

bool is_indexed_by_number(const Value& value) {
  return value.is(Value::kList) || value.is(Value::kTuple) || value.is(Value::kString);
}

}  // namespace

Value get_attribute(const Value& value, const std::string& name) {
  if (value.is(Value::kUndefined)) value.reject_kind("a value with attributes");
  if (find_method(value, name) != nullptr) return Function{name, value};
  if (value.is(Value::kLoop)) return loop_attribute(value, name);
  const Value* found = nullptr;
  if (value.is(Value::kDict)) found = value.dict().find_name(name);
  if (value.is(Value::kNamespace)) found = value.fields().find_name(name);
  return found != nullptr ? *found : Value::undefined(name);
}

Value get_item(const Value& value, const Value& key) {
  if (value.is(Value::kUndefined)) value.reject_kind("a value with items");
  if (const Value* found = value.is(Value::kDict) ? value.dict().find(key) : nullptr) return *found;
  if (key.is(Value::kString)) return get_attribute(value, key.string());
  if (key.is_whole() && is_indexed_by_number(value)) {
    const std::int64_t size = length(value);
    const std::int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
    if (index >= 0 && index < size) {
      return value.has_items() ? value.items()[index] : get_slice(value, index, index + 1, 1);
    }
  }
  return Value::undefined(key.is_number() ? "item " + to_text(key) : "item");
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (!is_indexed_by_number(value)) value.reject_kind("a list or a string to slice");
  if (value.has_items()) {
    const Stride stride(length(value), start, stop, step);
    List items;
    for (std::int64_t i = stride.first; stride.includes(i); i += stride.step) items.push_back(value.items()[i]);
    return {std::move(items), value.kind()};
  }
  const std::vector<std::size_t> offsets = character_offsets(value.string());
  const Stride stride(std::ssize(offsets) - 1, start, stop, step);
  std::string text;
  for (std::int64_t i = stride.first; stride.includes(i); i += stride.step) {
    text.append(value.string(), offsets[i], offsets[i + 1] - offsets[i]);
  }
  return text;
}

Value iterate(const Value& value) {
  if (value.has_items()) return value;
  List items;
  if (value.is(Value::kDict)) {
    for (const auto& entry : value.dict().entries()) items.push_back(entry.first);
  } else if (value.is(Value::kString)) {
    for (Characters characters(value.string()); characters.next();) items.emplace_back(characters.text());
  } else if (!value.is(Value::kUndefined)) {
    value.reject_kind("something to loop over");
  }
  return items;
}

List entries_of(const Dict& dict) {
  List entries;
  for (const auto& [key, value] : dict.entries()) entries.emplace_back(List{key, value}, Value::kTuple);
  return entries;
}

std::int64_t length(const Value& value) {
  if (value.has_items() || value.is(Value::kLoop)) return std::ssize(value.items());
  if (value.is(Value::kDict)) return std::ssize(value.dict().entries());
  if (value.is(Value::kUndefined)) return 0;
  if (!value.is(Value::kString)) value.reject_kind("a value that has a length");
  std::int64_t count = 0;
  for (Characters characters(value.string()); characters.next();) ++count;
  return count;
}

}  // namespace foveal::jinja
