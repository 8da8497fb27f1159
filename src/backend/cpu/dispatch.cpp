#include "backend/cpu/dispatch.h"

#include <strings.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <string>

#include "base/error.h"

namespace foveal::cpu {
namespace {

struct Candidate {
  InstructionSet set;
  bool supported;
};

std::vector<Candidate> candidates() {
  std::vector<Candidate> all = {{{"portable", &kPortableKernels}, true}};
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  all.push_back({{"avx2", &kAvx2Kernels}, avx2});
  all.push_back({{"avx512", &kAvx512Kernels}, avx2 && avx512});
#elif defined(__aarch64__)
  all.push_back({{"neon", &kNeonKernels}, (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0});
#endif
  return all;
}

}  // namespace

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets;
  for (const auto& [set, supported] : candidates()) {
    if (supported) sets.push_back(set);
  }
  return sets;
}

InstructionSet choose_instruction_set() {
  const char* cap = std::getenv("FOVEAL_ISA");
  if (cap == nullptr || *cap == '\0') return supported_instruction_sets().back();
  InstructionSet best{};
  std::string names;
  for (const auto& [set, supported] : candidates()) {
    if (supported) best = set;
    if (strcasecmp(cap, std::string(set.name).c_str()) == 0) return best;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", set.name);
  }
  refuse("FOVEAL_ISA is \"{}\"; unset it, or use one of {}", cap, names);
}

}  // namespace foveal::cpu
