#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/speller.h"
#include "foveal/info.h"

namespace foveal::api {

/// Why a request got no answer.
struct Failure {
  int status = 500;
  std::string message;
  std::string code;   ///< A word for programs, such as "queue_full". May be empty.
  std::string field;  ///< The way to the field that is at fault. May be empty.
};

/// The model under one of the names that it is served by.
struct ServedModel {
  std::string name;
  int context = 0;
  std::int64_t started = 0;  ///< In seconds since 1970.
  std::string alias_of;      ///< Its first name, if this is another.
  ModelInfo info;
  Abilities abilities;
  Precision precision = Precision::kInt8;
  bool is_gguf = false;
  std::int64_t bytes = 0;  ///< The memory that it may take while it is loaded.
  /// Empty if it is not loaded. One that stays has a time far ahead.
  std::optional<std::int64_t> loaded_until;
};

/// What all the routes of one API have in common. A single route's format is in its `Call` and its `Reply`.
class Protocol {
 public:
  virtual ~Protocol() = default;

  /// Asked before the body is read as a call, since fetching its files may take so long that a stream must begin.
  virtual bool asks_for_stream(const Json& body) const;
  /// The media type of a stream.
  virtual std::string_view stream_type() const = 0;
  /// Breaks a stream's silence while the prompt is read. Clients must be free to ignore it.
  virtual std::string progress_frame(double fraction) const = 0;

  virtual Json error_body(const Failure& failure) const = 0;
  /// Ends a stream that has begun.
  virtual std::string error_frame(const Failure& failure) const = 0;

  /// How a request gives this setting, if it can.
  virtual std::optional<std::string> field_for(const NamedSetting& setting) const = 0;

  /// A header in which its clients send the key, beside a Bearer token.
  virtual std::string_view key_header() const { return {}; }
};

/// As RFC 3339 writes a time in UTC.
std::string timestamp_of(std::int64_t seconds_since_1970);

}  // namespace foveal::api
