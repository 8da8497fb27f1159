#pragma once

#include <filesystem>
#include <functional>

#include "foveal/options.h"
#include "nn/model.h"
#include "parallel/solo.h"

namespace foveal {

struct LoadOptions {
  static LoadOptions of(const EngineOptions& engine, int threads, std::function<void(double)> on_progress,
                        std::vector<std::string>& notices) {
    const auto keep = [&notices](std::string text) { notices.push_back(std::move(text)); };
    return {engine.cache_weights, threads, std::move(on_progress), keep, engine.weights};
  }

  bool cache_weights = true;
  int threads = 1;
  std::function<void(double)> on_progress;  ///< If there is one, it is told what share of the weights is done.
  std::function<void(std::string)> on_notice = [](const std::string&) {};
  std::filesystem::path orbax;  ///< Where to find the weights, if not in the folder.
};

/// Reads this rank's slice of the weights onto the backend.
std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const LoadOptions& options, Communicator& ranks = solo());

}  // namespace foveal
