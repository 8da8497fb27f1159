#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "text/jinja/access.h"
#include "text/jinja/error.h"
#include "text/jinja/format.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"
#include "text/quoted_text.h"

namespace foveal::jinja {
namespace {

bool equal_dicts(const Dict& left, const Dict& right) {
  return left.entries().size() == right.entries().size() && std::ranges::all_of(left.entries(), [&](const auto& entry) {
           const Value* other = right.find(entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

bool contains(const Value& container, const Value& item) {
  if (container.is(Value::kDict)) return container.dict().find(item) != nullptr;
  if (container.is(Value::kString)) return !find_all(container.string(), item.string(), 1).empty();
  const Value list = iterate(container);
  return std::ranges::any_of(list.items(), [&](const Value& other) { return equal(item, other); });
}

[[noreturn]] void reject_operands(const Value& left, std::string_view op, const Value& right) {
  for (const Value* operand : {&left, &right}) {
    if (operand->is(Value::kUndefined)) operand->reject_kind("a value");
  }
  reject("cannot apply {} to {} and {}", op, left.kind_name(), right.kind_name());
}

Value combine_floats(double left, std::string_view op, double right) {
  if (op == "+") return left + right;
  if (op == "-") return left - right;
  if (op == "*") return left * right;
  if (op == "**") return std::pow(left, right);
  if (right == 0) reject("division by zero");
  if (op == "/") return left / right;
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return op == "%" ? remainder : std::round((left - remainder) / right);
}

Value combine_integers(std::int64_t left, std::string_view op, std::int64_t right) {
  if (op == "/" || (op == "**" && right < 0)) {
    return combine_floats(static_cast<double>(left), op, static_cast<double>(right));
  }
  std::int64_t result = 1;
  bool overflows = false;
  if (op == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (op == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (op == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (op == "**") {
    for (; right > 0 && !overflows; --right, spend(1)) overflows = __builtin_mul_overflow(result, left, &result);
  } else if (right == 0) {
    reject("division by zero");
  } else if (right == -1) {
    return op == "%" ? Value(0) : combine_integers(0, "-", left);
  } else {
    const bool rounds_down = left % right != 0 && (left < 0) != (right < 0);
    result = op == "%" ? left % right + (rounds_down ? right : 0) : left / right - (rounds_down ? 1 : 0);
  }
  if (overflows) reject("an integer does not fit in 64 bits");
  return result;
}

bool is_repeatable(const Value& value) {
  return value.is(Value::kString) || value.is(Value::kList) || value.is(Value::kTuple);
}

Value repeat(const Value& value, std::int64_t count) {
  if (!value.is_true()) return value;
  if (value.is(Value::kString)) {
    TextBuilder out;
    while (count-- > 0) out << value.string();
    return out.take();
  }
  List items;
  for (Reservation memory; count-- > 0;) {
    memory.grow(value.items().size() * kItemBytes);
    items.insert(items.end(), value.items().begin(), value.items().end());
  }
  return {std::move(items), value.kind()};
}

Value concatenate(const Value& left, const Value& right) {
  if (left.is(Value::kString)) return left.string() + right.string();
  List items = left.items();
  items.insert(items.end(), right.items().begin(), right.items().end());
  return {std::move(items), left.kind()};
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  spend(Budget::kStep);
  if (left.is_number() && right.is_number()) return std::is_eq(compare(left, right));
  if (left.kind() != right.kind()) return false;
  if (left.is(Value::kString)) return std::is_eq(compare(left, right));
  if (left.has_items()) return std::ranges::equal(left.items(), right.items(), equal);
  if (left.is(Value::kDict)) return equal_dicts(left.dict(), right.dict());
  if (left.is(Value::kNamespace)) return &left.fields() == &right.fields();
  return left.is_missing();
}

std::partial_ordering compare(const Value& left, const Value& right) {
  spend(Budget::kStep);
  if (left.is_whole() && right.is_whole()) return left.integer() <=> right.integer();
  if (left.is_number() && right.is_number()) return left.number() <=> right.number();
  if (left.kind() != right.kind() || !is_repeatable(left)) reject_operands(left, "an ordering", right);
  if (left.is(Value::kString)) {
    spend(left.string().size() + right.string().size());
    return Unmarked(left.string()).text() <=> Unmarked(right.string()).text();
  }
  const auto [in_left, in_right] = std::ranges::mismatch(left.items(), right.items(), equal);
  if (in_left != left.items().end() && in_right != right.items().end()) return compare(*in_left, *in_right);
  return left.items().size() <=> right.items().size();
}

bool holds(const Value& left, std::string_view op, const Value& right) {
  if (op == "==" || op == "!=") return equal(left, right) == (op == "==");
  if (op == "in" || op == "not in") return contains(right, left) == (op == "in");
  const std::partial_ordering order = compare(left, right);
  if (std::is_eq(order)) return op.ends_with('=');
  return op.starts_with('<') ? std::is_lt(order) : std::is_gt(order);
}

Value combine(const Value& left, std::string_view op, const Value& right) {
  if (op == "~") return to_text(left) + to_text(right);
  if (left.is_whole() && right.is_whole()) return combine_integers(left.integer(), op, right.integer());
  if (left.is_number() && right.is_number()) return combine_floats(left.number(), op, right.number());
  if (op == "+" && left.kind() == right.kind() && is_repeatable(left)) return concatenate(left, right);
  if (op == "*" && is_repeatable(left) && right.is_whole()) return repeat(left, right.integer());
  if (op == "*" && left.is_whole() && is_repeatable(right)) return repeat(right, left.integer());
  if (op == "%" && left.is(Value::kString)) {
    return format_with_percent(left.string(), right.is(Value::kTuple) ? right.items() : List{right});
  }
  reject_operands(left, op, right);
}

}  // namespace foveal::jinja
