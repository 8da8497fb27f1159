#pragma once

#include <memory>
#include <string>

#include "foveal/result.h"
#include "foveal/statistics.h"

namespace foveal::server {

/// What /metrics reports. Safe from several threads.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_request(const std::string& route, int status, double seconds);
  void count_answer(const Result& result);

  /// In Prometheus's text format.
  std::string text(const Statistics& engine) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace foveal::server
