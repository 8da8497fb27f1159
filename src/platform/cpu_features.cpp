#include "platform/cpu_features.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace foveal {

#if defined(__x86_64__)
bool request_amx_tiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#elif defined(__aarch64__)
bool has_arm_dot_product() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }

bool has_arm_matrix_instructions() {
  constexpr unsigned long kBoth = HWCAP2_I8MM | HWCAP2_BF16;
  return (getauxval(AT_HWCAP2) & kBoth) == kBoth;
}
#endif

}  // namespace foveal
