#pragma once

#include <cstdint>
#include <string>

#include "text/jinja/value.h"

// Reaching into values as Jinja does. What is not there is undefined, but reaching into an undefined value is an error.
namespace foveal::jinja {

/// `value.name`: a method before an item.
Value get_attribute(const Value& value, const std::string& name);

/// `value[key]`: an item before a method.
Value get_item(const Value& value, const Value& key);

/// `value[start:stop:step]`. Any of the three may be none.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);

/// What a `for` visits, as a value that has `items()`.
Value iterate(const Value& value);

/// A dict's entries as tuples.
List entries_of(const Dict& dict);

std::int64_t length(const Value& value);

}  // namespace foveal::jinja
