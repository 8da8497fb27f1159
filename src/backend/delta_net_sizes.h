#pragma once

// These stand apart because the kernels may include no inline function: each is compiled for its own instruction set.
namespace foveal {

/// A head's value columns are independent. A state has room for whole strips of this many.
inline constexpr int kStripColumns = 32;

/// The most tokens that a delta net's convolution may span.
inline constexpr int kMostWindow = 8;

}  // namespace foveal
