#pragma once

#include <string>

namespace foveal {

/// libvips takes some 50 ms to load its modules. Without this call, the first picture waits for that.
void start_libvips();

/// A thread's turn with libvips, which is started if need be. libvips keeps one log of errors for all threads. So they
/// share it while all goes well, and one that wants to know why something failed tries again alone.
class LibvipsTurn {
 public:
  enum Company { kShared, kAlone };

  explicit LibvipsTurn(Company company) : company_(company) { resume(); }
  LibvipsTurn(const LibvipsTurn&) = delete;
  LibvipsTurn& operator=(const LibvipsTurn&) = delete;
  ~LibvipsTurn() { pause(); }

  bool is_alone() const { return company_ == kAlone; }
  void pause();
  /// Alone, it finds the log as it left it. A warning may be logged some rows before it becomes an error.
  void resume();

 private:
  Company company_;
  bool is_held_ = false;
  std::string own_log_;
};

/// Turns off the decoders that libvips does not trust with strangers' files. Of those, foveal uses BMP's and
/// JPEG 2000's.
void block_untrusted_decoders();

/// For a decoder of those that foveal calls without libvips.
bool untrusted_decoders_are_blocked();

}  // namespace foveal
