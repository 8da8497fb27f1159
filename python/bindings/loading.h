#pragma once

#include "bindings/bindings.h"
#include "foveal/hub.h"
#include "foveal/options.h"

namespace foveal::python {

/// What `foveal._loading.Loading` asks for.
class Loading {
 public:
  explicit Loading(nb::handle loading);

  /// Fetches the files, and makes an `Engine` or a `Network` of them.
  template <class T>
  Handle<T> load() {
    WithoutGil gil;
    const std::filesystem::path folder = fetch(gil);
    auto loaded = std::make_shared<T>(folder, options_, [&](double done) { report(gil, "Loading", done); });
    for (const std::string& text : loaded->notices()) notice(gil, text);
    return Handle<T>(std::move(loaded));
  }

 private:
  std::filesystem::path fetch(WithoutGil& gil);
  void report(WithoutGil& gil, const char* stage, double done) const;
  void notice(WithoutGil& gil, const std::string& text) const;

  nb::handle loading_;
  std::string model_;
  EngineOptions options_;
};

}  // namespace foveal::python
