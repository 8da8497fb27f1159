#pragma once

#include <memory>
#include <string>

#include "foveal/result.h"
#include "server/models/model_pool.h"

namespace foveal::server {

/// What /metrics reports. Safe from several threads.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_request(const std::string& route, int status);
  void count_completion(double seconds);
  void count_answer(const Result& result);

  /// In Prometheus's text format.
  std::string text(const ModelPool::Totals& models) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace foveal::server
