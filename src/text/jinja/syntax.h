#pragma once

#include <string>
#include <vector>

#include "text/jinja/value.h"

namespace foveal::jinja {

struct Expression {
  enum Kind {
    kLiteral,      ///< `value`.
    kVariable,     ///< `name`.
    kList,         ///< Operands: the items.
    kTuple,        ///< The items.
    kDict,         ///< Keys and values in turn.
    kAttribute,    ///< The object, whose attribute is `name`.
    kItem,         ///< The object and the key.
    kSlice,        ///< The object, start, stop and step.
    kCall,         ///< The function, then the arguments. The last ones have `labels`.
    kFilter,       ///< The subject of the filter `name`, then arguments as for a call.
    kTest,         ///< Likewise.
    kNot,          ///< One.
    kAnd,          ///< Two.
    kOr,           ///< Two.
    kArithmetic,   ///< Two, around the operator `name`.
    kComparison,   ///< A chain, with the operators between them in `labels`.
    kConditional,  ///< The condition, the value if it is true, and the value if not.
    kBlockText,    ///< What the body of a `filter` or `set` block printed.
  };

  Kind kind = kLiteral;
  int line = 0;
  int height = 0;
  std::string name;
  Value value;
  std::vector<Expression> operands;
  std::vector<std::string> labels;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum Kind {
    kPrint,        ///< Expressions: the value.
    kIf,           ///< A condition for each of the blocks.
    kFor,          ///< The target, the items and a condition. Blocks: the body and the `else`.
    kSet,          ///< The target and the value.
    kSetBlock,     ///< The target and a filter on the block's text.
    kFilterBlock,  ///< A filter on the block's text.
    kWith,         ///< Targets and values in turn, which only the block sees.
    kMacro,        ///< A default for each of the `parameters`.
    kBreak,
    kContinue,
  };

  Kind kind = kPrint;
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
  std::string name;
  std::vector<std::string> parameters;
};

}  // namespace foveal::jinja
