#pragma once

#include <set>

#include "api/field.h"

namespace foveal::api {

struct Call;

/// Gathers the fields that were given and mean nothing here.
class UnusedFields {
 public:
  /// What becomes of a field that other servers act on, and that would change the answer. Clients do not show notices,
  /// so only the routes that were released with a notice give one.
  enum class Lacking { kNoted, kRefused };

  explicit UnusedFields(Lacking lacking = Lacking::kNoted) : lacking_(lacking) {}

  /// Refuses what is no object.
  void allow_only(const Field& object, const std::vector<std::string_view>& known);
  /// For a field that foveal knows, and cannot honour this time.
  void cannot_honour(const Field& field, std::string_view why);

  void add_notice(std::string_view source, std::vector<std::string>& notices) const;
  /// Adds the notice, and a line for the log.
  void report_to(Call& call) const;

 private:
  Lacking lacking_;
  std::set<std::string> names_;
  std::set<std::string> for_log_;  ///< Those that foveal knows. Any other name is a client's own text.
};

}  // namespace foveal::api
