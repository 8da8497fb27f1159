#pragma once

// The CPU's features that only the operating system can grant or report.

namespace foveal {

#if defined(__x86_64__)
/// Linux lends AMX's tile registers only to a process that asks, and refuses on a CPU without them.
bool request_amx_tiles();
#elif defined(__aarch64__)
bool has_arm_dot_product();
/// Those for int8 and for bfloat16.
bool has_arm_matrix_instructions();
#endif

}  // namespace foveal
