#include "text/schema/conjunction.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/schema/automaton.h"
#include "text/schema/reference.h"

namespace foveal::schema {
namespace {

constexpr std::size_t kMostJoinedSchemas = 100;
/// A matcher follows all the branches at once, and those of a `oneOf` are compared in pairs.
constexpr int kMostBranches = 2000;
/// These start with no white space, each run of which costs a matcher a state.
constexpr int kMostConstantBranches = 10'000;

/// The other keywords are enforced or, as JSON Schema has it for those that it does not know, are annotations.
constexpr std::string_view kUnenforced[] = {"$dynamicRef",  "$recursiveRef",     "contains",
                                            "dependencies", "dependentRequired", "dependentSchemas",
                                            "if",           "unevaluatedItems",  "unevaluatedProperties"};
constexpr std::string_view kTypes[] = {"null", "boolean", "integer", "number", "string", "array", "object"};

void check_branch_count(const Clause& branches, bool is_exclusive) {
  if (std::ssize(*branches.value) <= kMostBranches) return;
  const bool are_constants = std::ranges::all_of(
      *branches.value, [](const Json& branch) { return branch.contains("const") || branch.contains("enum"); });
  const int most = are_constants && !is_exclusive ? kMostConstantBranches : kMostBranches;
  if (std::ssize(*branches.value) <= most) return;
  branches.refuse_as(fmt::format("has more branches than the limit of {}; use an enum, or split the schema", most));
}

std::optional<std::string> discriminator_of(const Clause& schema) {
  const std::optional<Clause> discriminator = schema.find("discriminator");
  const std::optional<Clause> name = discriminator ? discriminator->find("propertyName") : std::nullopt;
  return name && name->value->is_string() ? std::optional(name->text()) : std::nullopt;
}

}  // namespace

void Clause::refuse_as(std::string_view why) const { refuse("{} in the schema {}", where, why); }

std::optional<Clause> Clause::find(std::string_view key) const {
  const auto found = value->find(key);
  if (found == value->end()) return {};
  return Clause{&*found, fmt::format("{}/{}", where, key)};
}

std::vector<Clause> Clause::items() const {
  if (!value->is_array()) refuse_as("must be a list");
  std::vector<Clause> list;
  for (const Json& item : *value) list.push_back({&item, fmt::format("{}/{}", where, list.size())});
  return list;
}

std::vector<std::pair<std::string, Clause>> Clause::members() const {
  if (!value->is_object()) refuse_as("must be an object");
  std::vector<std::pair<std::string, Clause>> list;
  for (const auto& [key, item] : value->get_ref<const Json::object_t&>()) {
    list.emplace_back(key, Clause{&item, fmt::format("{}/{:.100}", where, key)});
  }
  return list;
}

const std::string& Clause::text() const {
  if (!value->is_string()) refuse_as("must be a string");
  return value->get_ref<const std::string&>();
}

int Clause::count() const {
  const double number = value->is_number() ? value->get<double>() : -1;
  if (number < 0 || number != std::floor(number)) refuse_as("must be a whole number from 0 up");
  return static_cast<int>(std::min<double>(number, kUnbounded));
}

void Conjunction::add(const Clause& schema) {
  if (!schema.value->is_object() && !schema.value->is_boolean()) schema.refuse_as("must be an object");
  if (std::ranges::count(schemas_, schema.value, &Clause::value) > 0) return;
  if (schemas_.size() == kMostJoinedSchemas) schema.refuse_as("is one of too many that $ref and allOf join");
  schemas_.push_back(schema);
  for (const std::string_view keyword : kUnenforced) {
    if (const std::optional<Clause> found = schema.find(keyword)) found->refuse_as("cannot be enforced; remove it");
  }
  if (const auto opposite = schema.find("not"); opposite && !allows_nothing(*schema.value)) {
    if (!allows_nothing(*opposite->value)) opposite->refuse_as("cannot be enforced unless it is {}; remove it");
  }
  if (const auto reference = schema.find("$ref")) add(resolve(*reference));
  if (const auto joined = schema.find("allOf")) {
    for (const Clause& part : joined->items()) add(part);
  }
  for (const bool is_exclusive : {false, true}) {
    const std::optional<Clause> branches = schema.find(is_exclusive ? "oneOf" : "anyOf");
    if (!branches) continue;
    check_branch_count(*branches, is_exclusive);
    branchings_.push_back({*branches, is_exclusive, discriminator_of(schema)});
  }
}

Clause Conjunction::resolve(const Clause& reference) const {
  const std::string& target = reference.text();
  if (!target.starts_with('#')) reference.refuse_as("must start with #, as other documents are not read");
  const Json* found = find_reference(*root_, target);
  if (!found) reference.refuse_as(fmt::format("is '{}', which the schema does not have", target));
  return {found, target};
}

std::vector<Clause> Conjunction::all(std::string_view keyword) const {
  std::vector<Clause> found;
  for (const Clause& schema : schemas_) {
    if (std::optional<Clause> value = schema.find(keyword)) found.push_back(*std::move(value));
  }
  return found;
}

int Conjunction::lower_bound(std::string_view keyword) const {
  int bound = 0;
  for (const Clause& clause : all(keyword)) bound = std::max(bound, clause.count());
  return bound;
}

int Conjunction::upper_bound(std::string_view keyword) const {
  int bound = kUnbounded;
  for (const Clause& clause : all(keyword)) bound = std::min(bound, clause.count());
  return bound;
}

bool Conjunction::allows_type(std::string_view type) const {
  return std::ranges::all_of(all("type"), [&](const Clause& listed) {
    bool allowed = false;
    for (const Clause& name : listed.value->is_array() ? listed.items() : std::vector{listed}) {
      if (std::ranges::count(kTypes, name.text()) == 0)
        name.refuse_as(fmt::format("is '{}', which is no type", name.text()));
      allowed |= name.text() == type || (name.text() == "number" && type == "integer");
    }
    return allowed;
  });
}

bool Conjunction::is_false() const {
  return std::ranges::any_of(schemas_, [](const Clause& schema) { return allows_nothing(*schema.value); });
}

std::optional<Branching> Conjunction::take_branching() {
  if (branchings_.empty()) return {};
  std::optional<Branching> last = std::move(branchings_.back());
  branchings_.pop_back();
  return last;
}

std::vector<const Json*> Conjunction::identity() const {
  std::vector<const Json*> pointers;
  for (const Clause& schema : schemas_) {
    const bool only_refers = schema.value->size() == 1 && schema.value->contains("$ref");
    if (!only_refers) pointers.push_back(schema.value);
  }
  for (const Branching& branching : branchings_) pointers.push_back(branching.branches.value);
  std::ranges::sort(pointers);
  return pointers;
}

}  // namespace foveal::schema
