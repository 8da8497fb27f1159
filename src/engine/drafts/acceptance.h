#pragma once

namespace foveal {

/// How often one kind of guess has been right lately.
class Acceptance {
 public:
  /// `usual` is the chance before any guess has been tried.
  float chance(float usual) const { return (right_ + kUsualWeight * usual) / (tried_ + kUsualWeight); }

  void record(bool was_right) {
    fade();
    right_ += was_right ? 1 : 0;
    tried_ += 1;
  }

  /// Lets what was recorded count for a little less.
  void fade() {
    right_ *= kKept;
    tried_ *= kKept;
  }

 private:
  static constexpr float kUsualWeight = 3;
  static constexpr float kKept = 0.98F;

  float right_ = 0;
  float tried_ = 0;
};

}  // namespace foveal
