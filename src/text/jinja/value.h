#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "text/jinja/budget.h"

namespace foveal::jinja {

class Value;
class Dict;
struct Function;

using List = std::vector<Value>;

/// A Python value. Only a namespace can change, so copies share their content.
class Value {
 public:
  enum Kind {
    kUndefined,
    kNone,
    kBool,
    kInteger,
    kFloat,
    kString,
    kList,
    kTuple,
    kGenerator,  ///< What `map` and `select` give: true even when empty, and no sequence.
    kDict,
    kNamespace,
    kLoop,
    kFunction,
  };

  Value() = default;
  Value(bool value) : kind_(kBool), integer_(value) {}
  Value(int value) : kind_(kInteger), integer_(value) {}
  Value(std::int64_t value) : kind_(kInteger), integer_(value) {}
  Value(double value) : kind_(kFloat), float_(value) {}
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items, Kind kind = kList);
  Value(Dict dict);
  Value(Function function);

  /// `name` appears in the error if the value is used.
  static Value undefined(std::string_view name);
  static Value none();
  /// Whoever renders owns the fields, so that a namespace that holds itself does not leak.
  static Value namespace_of(Dict& fields);
  /// The `loop` variable at one of a list's items.
  static Value loop(const Value& items, std::int64_t index);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_missing() const { return is(kUndefined) || is(kNone); }
  bool is_whole() const { return is(kBool) || is(kInteger); }
  bool is_number() const { return is_whole() || is(kFloat); }
  bool has_items() const { return is(kList) || is(kTuple) || is(kGenerator); }
  bool is_true() const;

  /// Each of these rejects a value of another kind.
  std::int64_t integer() const;
  double number() const;
  const std::string& string() const;
  const List& items() const;
  const Dict& dict() const;
  Dict& fields() const;
  const Function& function() const;

  std::int64_t loop_index() const { return integer_; }
  std::string_view kind_name() const;
  [[noreturn]] void reject_kind(std::string_view expected) const;

 private:
  template <class T>
  void hold(T content, std::size_t bytes);
  void contain(const Value& part);

  Kind kind_ = kUndefined;
  int depth_ = 0;  ///< Limited, since printing, comparing and destroying all recurse.
  std::int64_t integer_ = 0;
  double float_ = 0;
  std::shared_ptr<void> content_;
};

/// Keeps the order of its keys.
class Dict {
 public:
  void set(const Value& key, Value value);
  const Value* find(const Value& key) const;
  const Value* find_name(const std::string& name) const;

  const std::vector<std::pair<Value, Value>>& entries() const { return entries_; }

 private:
  std::vector<std::pair<Value, Value>> entries_;
  std::unordered_map<std::string, std::size_t> slots_;
};

struct Statement;
struct Scope;

/// A macro, a method of `self`, or else a global function.
struct Function {
  std::string name;
  Value self;
  const Statement* macro = nullptr;
  std::weak_ptr<Scope> scope;  ///< Where the macro was defined.
};

/// What one item of a list, and one entry of a dict, count against the memory budget.
inline constexpr std::size_t kItemBytes = sizeof(Value);
inline constexpr std::size_t kEntryBytes = 4 * sizeof(Value);

}  // namespace foveal::jinja
