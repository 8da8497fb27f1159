#include "text/jinja/value.h"

#include <algorithm>
#include <array>

#include "text/jinja/error.h"
#include "text/jinja/print.h"
#include "text/quoted_text.h"

namespace foveal::jinja {
namespace {

constexpr int kMaxValueDepth = 256;

template <class T>
struct Held {
  Held(T held, std::size_t bytes) : memory(sizeof(Held) + bytes), content(std::move(held)) {}

  Reservation memory;
  T content;
};

/// Equal for keys that Python finds equal. No text starts with the byte 0xFE.
std::string slot_name(const Value& key) {
  if (!key.is(Value::kString)) return '\xFE' + (key.is_whole() ? std::to_string(key.integer()) : to_repr(key));
  spend(key.string().size());
  return without_marks(key.string());
}

}  // namespace

template <class T>
void Value::hold(T content, std::size_t bytes) {
  const auto held = std::make_shared<Held<T>>(std::move(content), bytes);
  content_ = {held, &held->content};
}

void Value::contain(const Value& part) {
  depth_ = std::max(depth_, part.depth_ + 1);
  check_depth(depth_, kMaxValueDepth);
}

Value::Value(std::string text) : kind_(kString) {
  const std::size_t bytes = text.size();
  hold(std::move(text), bytes);
}

Value::Value(List items, Kind kind) : kind_(kind) {
  for (const Value& item : items) contain(item);
  const std::size_t bytes = items.size() * kItemBytes;
  hold(std::move(items), bytes);
}

Value::Value(Dict dict) : kind_(kDict) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : dict.entries()) {
    contain(key);
    contain(value);
    bytes += kEntryBytes + slot_name(key).size();
  }
  hold(std::move(dict), bytes);
}

Value::Value(Function function) : kind_(kFunction) {
  contain(function.self);
  const std::size_t bytes = function.name.size();
  hold(std::move(function), bytes);
}

Value Value::undefined(std::string_view name) {
  Value value(name);
  value.kind_ = kUndefined;
  return value;
}

Value Value::none() {
  Value value;
  value.kind_ = kNone;
  return value;
}

Value Value::namespace_of(Dict& fields) {
  Value value;
  value.kind_ = kNamespace;
  value.content_ = {std::shared_ptr<void>(), &fields};
  return value;
}

Value Value::loop(const Value& items, std::int64_t index) {
  Value value = items;
  value.kind_ = kLoop;
  value.integer_ = index;
  return value;
}

bool Value::is_true() const {
  if (is_number()) return number() != 0;
  if (is(kString)) return !string().empty();
  if (is(kList) || is(kTuple)) return !items().empty();
  if (is(kDict)) return !dict().entries().empty();
  return !is_missing();
}

std::int64_t Value::integer() const {
  if (!is_whole()) reject_kind("an integer");
  return integer_;
}

double Value::number() const {
  if (!is_number()) reject_kind("a number");
  return is(kFloat) ? float_ : static_cast<double>(integer_);
}

const std::string& Value::string() const {
  if (!is(kString)) reject_kind("a string");
  return *static_cast<const std::string*>(content_.get());
}

const List& Value::items() const {
  if (!has_items() && !is(kLoop)) reject_kind("a list");
  return *static_cast<const List*>(content_.get());
}

const Dict& Value::dict() const {
  if (!is(kDict)) reject_kind("a mapping");
  return *static_cast<const Dict*>(content_.get());
}

Dict& Value::fields() const {
  if (!is(kNamespace)) reject_kind("a namespace");
  return *static_cast<Dict*>(content_.get());
}

const Function& Value::function() const {
  if (!is(kFunction)) reject_kind("a function");
  return *static_cast<const Function*>(content_.get());
}

std::string_view Value::kind_name() const {
  static constexpr std::array<std::string_view, kFunction + 1> kNames = {
      "an undefined value", "none",      "a boolean",   "an integer", "a float",   "a string", "a list", "a tuple",
      "a generator",        "a mapping", "a namespace", "a loop",     "a function"};
  return kNames[kind_];
}

void Value::reject_kind(std::string_view expected) const {
  if (is(kUndefined) && content_) reject("'{}' is undefined", *static_cast<const std::string*>(content_.get()));
  reject("expected {}, but found {}", expected, kind_name());
}

void Dict::set(const Value& key, Value value) {
  const auto [slot, is_new] = slots_.try_emplace(slot_name(key), entries_.size());
  if (is_new) entries_.emplace_back(key, Value());
  entries_[slot->second].second = std::move(value);
}

const Value* Dict::find(const Value& key) const { return find_name(slot_name(key)); }

const Value* Dict::find_name(const std::string& name) const {
  spend(name.size());
  const auto slot = slots_.find(name);
  return slot == slots_.end() ? nullptr : &entries_[slot->second].second;
}

}  // namespace foveal::jinja
