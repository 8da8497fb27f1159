#include "backend/cpu/dispatch.h"

#include <strings.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "platform/cpu_features.h"

namespace foveal::cpu {
namespace {

struct Candidate {
  InstructionSet set;
  bool supported;
};

bool is_asked_for(std::string_view name) {
  const char* cap = std::getenv("FOVEAL_ISA");
  return cap != nullptr && strcasecmp(cap, std::string(name).c_str()) == 0;
}

#if defined(__x86_64__)
bool has_f16c() {
  unsigned ecx = 0;
  unsigned unused = 0;
  return __get_cpuid(1, &unused, &unused, &ecx, &unused) != 0 && (ecx & bit_F16C) != 0;
}

bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & bit_AVXVNNI) != 0;
}
#endif

std::vector<Candidate> candidates() {
  std::vector<Candidate> all = {{{"portable", &kPortableKernels}, true}};
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
  const bool avx512bw = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl");
  const bool avx512 = avx512bw && __builtin_cpu_supports("avx512vnni");
  all.push_back({{"avx2", &kAvx2Kernels}, avx2});
  all.push_back({{"avxvnni", &kAvxVnniKernels}, avx2 && has_avx_vnni()});
  all.push_back({{"avx512bw", &kAvx512BwKernels}, avx512bw});
  all.push_back({{"avx512", &kAvx512Kernels}, avx512});
  // Opt-in until it has run on a CPU that has it.
  all.push_back({{"amx", &kAmxKernels}, avx512 && is_asked_for("amx") && request_amx_tiles()});
#elif defined(__aarch64__)
  const bool neon = has_arm_dot_product();
  all.push_back({{"neon", &kNeonKernels}, neon});
  all.push_back({{"i8mm", &kI8mmKernels}, neon && has_arm_matrix_instructions()});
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
    if (is_asked_for(set.name)) return best;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", set.name);
  }
  refuse("FOVEAL_ISA is \"{}\"; unset it, or use one of {}", cap, names);
}

}  // namespace foveal::cpu
