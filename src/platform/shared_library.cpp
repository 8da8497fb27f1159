#include "platform/shared_library.h"

#include <dlfcn.h>
#include <link.h>

namespace foveal {

SharedLibrary::SharedLibrary(const char* name, Symbols symbols)
    : handle_(dlopen(name, RTLD_NOW | (symbols == Symbols::kGlobal ? RTLD_GLOBAL : RTLD_LOCAL))),
      error_(handle_ == nullptr ? dlerror() : "") {}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

std::filesystem::path folder_of_own_code() {
  static const char kOwnData = 0;
  Dl_info info{};
  link_map* binary = nullptr;
  dladdr1(&kOwnData, &info, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP);
  // The program itself has no name there.
  return std::filesystem::weakly_canonical(*binary->l_name != '\0' ? binary->l_name : "/proc/self/exe").parent_path();
}

}  // namespace foveal
