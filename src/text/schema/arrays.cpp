#include <algorithm>

#include "base/error.h"
#include "text/schema/compiler.h"
#include "text/schema/set_reader.h"

namespace foveal::schema {
namespace {

/// What one schema says of a list's first items, and of the others.
struct ItemSchemas {
  std::vector<Clause> first;
  std::optional<Clause> others;
};

std::vector<ItemSchemas> item_schemas(const Conjunction& all) {
  std::vector<ItemSchemas> found;
  for (const Clause& schema : all.schemas()) {
    std::optional<Clause> items = schema.find("items");
    // Draft-07 writes a tuple as a list under `items`.
    if (items && items->value->is_array()) {
      found.push_back({items->items(), schema.find("additionalItems")});
      items.reset();
    }
    const std::optional<Clause> prefix = schema.find("prefixItems");
    found.push_back({prefix ? prefix->items() : std::vector<Clause>(), std::move(items)});
  }
  return found;
}

std::vector<Clause> schemas_of_item(const std::vector<ItemSchemas>& all, int index) {
  std::vector<Clause> schemas;
  for (const auto& [first, others] : all) {
    if (index < std::ssize(first)) {
      schemas.push_back(first[index]);
    } else if (others) {
      schemas.push_back(*others);
    }
  }
  return schemas;
}

int tuple_size(const std::vector<ItemSchemas>& all) {
  int size = 0;
  for (const ItemSchemas& schemas : all) size = std::max(size, static_cast<int>(schemas.first.size()));
  return size;
}

}  // namespace

RuleId Compiler::array(const Conjunction& all) {
  const int least = all.lower_bound("minItems");
  const int most = all.upper_bound("maxItems");
  if (most == 0 && least == 0) return g_.literal("[]");
  for (const Clause& keyword : all.all("uniqueItems")) {
    if (!keyword.value->is_boolean()) keyword.refuse_as("must be true or false");
    if (*keyword.value == true && most > 1) return set(all, keyword, least, most);
  }
  const std::vector<ItemSchemas> schemas = item_schemas(all);
  const int fixed = std::min(tuple_size(schemas), most);
  const int most_others = most == kUnbounded ? kUnbounded : most - fixed;
  const RuleId other = value(schemas_of_item(schemas, kUnbounded));
  RuleId rest = g_.repeat(other, comma_, std::max(1, least - fixed), most_others);
  for (int index = fixed - 1; index >= 0; --index) {
    const RuleId more = g_.sequence({comma_, rest});
    rest = g_.sequence({value(schemas_of_item(schemas, index)), index + 1 >= least ? g_.optional(more) : more});
  }
  return enclosed("[", rest, least == 0, "]");
}

RuleId Compiler::set(const Conjunction& all, const Clause& keyword, int least, int most) {
  if (set_) set_->refuse_as_holding("another list with uniqueItems");
  const std::vector<ItemSchemas> schemas = item_schemas(all);
  if (tuple_size(schemas) > 0) keyword.refuse_as("cannot be enforced on a tuple; remove it");
  set_.emplace(SetItems{keyword});
  const RuleId item = g_.sequence({space_, value(schemas_of_item(schemas, 0))});
  set_.reset();
  if (least > 1) {
    // The item's rules are complete, because none of them leads back to a set.
    g_.find_possible();
    if (!SetReader::has_values(g_, item, least)) return g_.choice({});
  }
  const RuleId filled = g_.sequence({g_.set(item, std::max(1, least), most), space_});
  return g_.sequence({g_.literal("["), least == 0 ? g_.optional(filled) : filled, g_.literal("]")});
}

void Compiler::SetItems::refuse_as_holding(std::string_view what) const {
  keyword.refuse_as(fmt::format("cannot be enforced on items that hold {}; remove it", what));
}

}  // namespace foveal::schema
