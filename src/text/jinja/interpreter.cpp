#include "text/jinja/interpreter.h"

#include <deque>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

namespace foveal::jinja {

/// The variables of the template, of one pass through a loop, or of one call of a macro. An `if` has none of its own.
struct Scope {
  std::shared_ptr<Scope> parent;
  std::unordered_map<std::string, Value> variables;
  Reservation memory;
};

namespace {

/// Counts blocks and expressions. A macro that calls itself takes about five for each call.
constexpr int kMaxDepth = 1200;

class Interpreter {
 public:
  Interpreter(const Dict& inputs, int& line) : inputs_(inputs), line_(line) {}

  /// Runs a block in a scope of its own, and gives what it prints.
  std::string capture(const Block& block) {
    const Inside inside(*this, scope_);
    TextBuilder out;
    run(block, out);
    return out.take();
  }

 private:
  enum class Flow { kOnward, kBreak, kContinue };

  /// A new scope, for as long as this lives.
  class Inside {
   public:
    Inside(Interpreter& interpreter, std::shared_ptr<Scope> parent) : current_(interpreter.scope_), outer_(current_) {
      spend(Budget::kStep);
      current_ = std::make_shared<Scope>();
      current_->parent = std::move(parent);
    }
    ~Inside() { current_ = std::move(outer_); }

   private:
    std::shared_ptr<Scope>& current_;
    std::shared_ptr<Scope> outer_;
  };

  Flow run(const Block& block, TextBuilder& out) {
    const Nesting nesting(depth_, kMaxDepth);
    for (const Statement& statement : block) {
      if (const Flow flow = run(statement, out); flow != Flow::kOnward) return flow;
    }
    return Flow::kOnward;
  }

  Flow run(const Statement& statement, TextBuilder& out) {
    const std::vector<Expression>& parts = statement.expressions;
    switch (statement.kind) {
      case Statement::kPrint:
        out << to_text(evaluate(parts[0]));
        break;
      case Statement::kIf:
        for (std::size_t i = 0; i < parts.size(); ++i) {
          if (evaluate(parts[i]).is_true()) return run(statement.blocks[i], out);
        }
        break;
      case Statement::kFor:
        return run_loop(statement, out);
      case Statement::kSet:
        assign(parts[0], evaluate(parts[1]));
        break;
      case Statement::kSetBlock:
        assign(parts[0], filter_block(parts[1], statement.blocks[0]));
        break;
      case Statement::kFilterBlock:
        out << to_text(filter_block(parts[0], statement.blocks[0]));
        break;
      case Statement::kWith:
        return run_with(statement, out);
      case Statement::kMacro:
        define(statement.name, Function{.macro = &statement, .scope = scope_});
        break;
      case Statement::kBreak:
        return Flow::kBreak;
      case Statement::kContinue:
        return Flow::kContinue;
    }
    return Flow::kOnward;
  }

  Value loop_items(const Statement& loop) {
    Value all = iterate(evaluate(loop.expressions[1]));
    if (loop.expressions.size() < 3) return all;
    List kept;
    for (const Value& item : all.items()) {
      const Inside inside(*this, scope_);
      assign(loop.expressions[0], item);
      if (evaluate(loop.expressions[2]).is_true()) kept.push_back(item);
    }
    return kept;
  }

  Flow run_loop(const Statement& loop, TextBuilder& out) {
    const Value list = loop_items(loop);
    bool finished_a_pass = false;  // As in jinja2, a pass that `break` or `continue` ends does not count.
    for (std::int64_t i = 0; i < std::ssize(list.items()); ++i) {
      const Inside inside(*this, scope_);
      assign(loop.expressions[0], list.items()[i]);
      define("loop", Value::loop(list, i));
      const Flow flow = run(loop.blocks[0], out);
      if (flow == Flow::kBreak) break;
      finished_a_pass |= flow == Flow::kOnward;
    }
    if (finished_a_pass) return Flow::kOnward;
    const Inside inside(*this, scope_);
    return run(loop.blocks[1], out);
  }

  Flow run_with(const Statement& with, TextBuilder& out) {
    List values;
    for (std::size_t i = 1; i < with.expressions.size(); i += 2) values.push_back(evaluate(with.expressions[i]));
    const Inside inside(*this, scope_);
    for (std::size_t i = 0; i < values.size(); ++i) assign(with.expressions[2 * i], values[i]);
    return run(with.blocks[0], out);
  }

  Value filter_block(const Expression& filters, const Block& block) {
    block_text_ = capture(block);
    return evaluate(filters);
  }

  void define(const std::string& name, Value value) {
    spend(Budget::kStep + name.size());
    if (scope_->variables.insert_or_assign(name, std::move(value)).second) {
      scope_->memory.grow(kItemBytes + name.size());
    }
  }

  void assign(const Expression& target, const Value& value) {
    if (target.kind == Expression::kVariable) return define(target.name, value);
    if (target.kind == Expression::kAttribute) {
      return set_field(evaluate(target.operands[0]).fields(), target.name, value);
    }
    const Value list = iterate(value);
    if (list.items().size() != target.operands.size()) {
      reject("cannot unpack {} values into {} names", list.items().size(), target.operands.size());
    }
    for (std::size_t i = 0; i < target.operands.size(); ++i) assign(target.operands[i], list.items()[i]);
  }

  void set_field(Dict& fields, const Value& name, const Value& value) {
    if (fields.find(name) == nullptr) namespace_memory_.grow(kEntryBytes + name.string().size());
    fields.set(name, value);
  }

  Value look_up(const std::string& name) const {
    for (const Scope* scope = scope_.get(); scope != nullptr; scope = scope->parent.get()) {
      spend(Budget::kStep / 8 + name.size());
      if (const auto found = scope->variables.find(name); found != scope->variables.end()) return found->second;
    }
    if (const Value* input = inputs_.find_name(name)) return *input;
    return name == "namespace" || find_global(name) != nullptr ? Function{name} : Value::undefined(name);
  }

  Value evaluate(const Expression& expression) {
    const Nesting nesting(depth_, kMaxDepth);
    line_ = expression.line;
    spend(Budget::kStep);
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case Expression::kLiteral:
        return expression.value;
      case Expression::kVariable:
        return look_up(expression.name);
      case Expression::kBlockText:
        return block_text_;
      case Expression::kConditional:
        return evaluate(operands[evaluate(operands[0]).is_true() ? 1 : 2]);
      case Expression::kComparison:
        return compare_chain(expression);
      case Expression::kAnd:
      case Expression::kOr: {
        Value left = evaluate(operands[0]);
        return left.is_true() == (expression.kind == Expression::kOr) ? left : evaluate(operands[1]);
      }
      default:
        List values;
        values.reserve(operands.size());
        for (const Expression& operand : operands) values.push_back(evaluate(operand));
        line_ = expression.line;
        return apply(expression, std::move(values));
    }
  }

  bool compare_chain(const Expression& chain) {
    Value left = evaluate(chain.operands[0]);
    for (std::size_t i = 0; i < chain.labels.size(); ++i) {
      Value right = evaluate(chain.operands[i + 1]);
      if (!holds(left, chain.labels[i], right)) return false;
      left = std::move(right);
    }
    return true;
  }

  /// For the expressions that need all of their operands.
  Value apply(const Expression& expression, List values) {
    switch (expression.kind) {
      case Expression::kList:
        return values;
      case Expression::kTuple:
        return {std::move(values), Value::kTuple};
      case Expression::kDict:
        return pair_up(values);
      case Expression::kAttribute:
        return get_attribute(values[0], expression.name);
      case Expression::kItem:
        return get_item(values[0], values[1]);
      case Expression::kSlice:
        return get_slice(values[0], values[1], values[2], values[3]);
      case Expression::kCall:
        return call(values[0].function(), arguments_of(expression, values));
      case Expression::kFilter:
        return apply_filter(expression.name, values[0], arguments_of(expression, values));
      case Expression::kTest:
        return apply_test(expression.name, values[0], arguments_of(expression, values));
      case Expression::kNot:
        return !values[0].is_true();
      default:
        return combine(values[0], expression.name, values[1]);
    }
  }

  static Value pair_up(const List& values) {
    Dict dict;
    for (std::size_t i = 0; i < values.size(); i += 2) dict.set(values[i], values[i + 1]);
    return dict;
  }

  static Arguments arguments_of(const Expression& call, const List& values) {
    auto named = values.end() - std::ssize(call.labels);
    Arguments arguments = {List(values.begin() + 1, named)};
    for (const std::string& label : call.labels) arguments.named.set(label, *named++);
    return arguments;
  }

  Value call(const Function& function, const Arguments& arguments) {
    if (function.macro != nullptr) return call_macro(*function.macro, function.scope.lock(), arguments);
    if (!function.self.is(Value::kUndefined)) {
      return find_method(function.self, function.name)(function.self, arguments);
    }
    if (function.name != "namespace") return find_global(function.name)({}, arguments);
    namespace_memory_.grow(sizeof(Dict));
    Dict& fields = namespaces_.emplace_back();
    const Dict initial = to_dict(arguments);
    for (const auto& [name, value] : initial.entries()) set_field(fields, name, value);
    return Value::namespace_of(fields);
  }

  Value call_macro(const Statement& macro, std::shared_ptr<Scope> home, const Arguments& arguments) {
    if (!home) reject("the macro '{}' is called after the block that defined it", macro.name);
    const std::vector<std::string_view> names(macro.parameters.begin(), macro.parameters.end());
    List values(names.size());
    arguments.bind_into(names, values);
    const Inside inside(*this, std::move(home));
    for (std::size_t i = 0; i < names.size(); ++i) {
      const bool given = i < arguments.positional.size() || arguments.named.find_name(macro.parameters[i]) != nullptr;
      define(macro.parameters[i], given ? values[i] : evaluate(macro.expressions[i]));
    }
    return capture(macro.blocks[0]);
  }

  const Dict& inputs_;
  int& line_;
  int depth_ = 0;
  std::shared_ptr<Scope> scope_;
  std::deque<Dict> namespaces_;
  Reservation namespace_memory_;
  Value block_text_;
};

}  // namespace

std::string interpret(const Block& statements, const Dict& variables, int& line) {
  return Interpreter(variables, line).capture(statements);
}

}  // namespace foveal::jinja
