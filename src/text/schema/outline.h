#pragma once

#include <map>
#include <set>
#include <string>

#include "base/json.h"
#include "text/schema/grammar.h"

namespace foveal::schema {

/// What a schema says of types, constants and fields. Every valid value fits it, and so may others.
struct Outline {
  enum Type : unsigned {
    kNull = 1,
    kBoolean = 2,
    kInteger = 4,
    kFraction = 8,
    kString = 16,
    kArray = 32,
    kObject = 64,
    kAnyType = 127,
  };

  bool allows(const Json& scalar) const;
  bool allows_nothing() const { return types == 0 && values.empty(); }
  const Outline& field(const std::string& name) const;
  /// Its values and names, at all depths.
  std::int64_t size() const;

  /// Keeps what the other also allows.
  void narrow(const Outline& other);
  /// Adds what the other allows.
  void widen(const Outline& other);

  unsigned types = kAnyType;  ///< Those of which any value may fit.
  std::set<Json> values;      ///< The scalars that fit besides. Numbers are doubles, so that 1 is 1.0.
  std::set<std::string> required;
  std::map<std::string, Outline> fields;
  bool is_closed = false;  ///< Whether it has no other fields.
};

/// Draws the outlines of a document's schemas, and passes over whatever is malformed. The grammar is charged for it.
class Outliner {
 public:
  Outliner(const Json& root, Grammar& grammar) : root_(root), grammar_(grammar) {}

  /// `level` counts the objects around the value. Fields are followed for only a few.
  const Outline& whole(const Json& schema, int level = 0);
  /// Leaves out what `$ref`, `allOf`, `anyOf` and `oneOf` bring.
  Outline own(const Json& schema, int level = 0);

 private:
  void charge_for(const Outline& outline);

  const Json& root_;
  Grammar& grammar_;
  std::map<std::pair<const Json*, int>, Outline> known_;
  int depth_ = 0;
};

}  // namespace foveal::schema
