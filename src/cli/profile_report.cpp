#include "cli/profile_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/table.h"

namespace foveal {

Binding::Binding(const OperationProfile& operation, const MachineLimits& limits) {
  const double reading = operation.bytes / limits.read_bytes_per_s;
  const double computing =
      operation.format.empty() ? 0 : operation.operations / limits.operations_per_s.at(operation.format);
  limit = computing > reading ? "compute" : "memory";
  share = std::max(reading, computing) / operation.seconds;
}

std::string profile_text(const Profile& profile, double seconds) {
  const auto time = [&](double part) { return fmt::format("{:9.1f} {:5.1f}%", 1000 * part, 100 * part / seconds); };
  TextTable table = {
      {"OPERATION", "SHAPE", "FORMAT", " ROWS", "  CALLS", "       MS   TIME", " GOP/S", "  GB/S", "OF ITS LIMIT"}};
  double rest = seconds;
  for (const OperationProfile& operation : profile.operations) {
    const Binding binding(operation, profile.limits);
    const auto rate = [&](double amount) { return fmt::format("{:6.1f}", amount / operation.seconds / 1e9); };
    table.push_back({operation.name, operation.shape, operation.format,
                     fmt::format("{:5}", operation.rows / operation.calls), fmt::format("{:7}", operation.calls),
                     time(operation.seconds), rate(operation.operations), rate(operation.bytes),
                     fmt::format("{:3.0f}% of {}", 100 * binding.share, binding.limit)});
    rest -= operation.seconds;
  }
  table.push_back({"everything else", "", "", "", "", time(rest)});

  std::string limits = fmt::format("Limits: {:.1f} GB/s read; Gop/s:", profile.limits.read_bytes_per_s / 1e9);
  for (const auto& [format, rate] : profile.limits.operations_per_s)
    limits += fmt::format(" {} {:.0f}", format, rate / 1e9);
  return fmt::format("\n{}\n\n{}", limits, format_table(table));
}

}  // namespace foveal
