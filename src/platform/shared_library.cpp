#include "platform/shared_library.h"

#include <dlfcn.h>

namespace foveal {

SharedLibrary::SharedLibrary(const char* name, Symbols symbols)
    : handle_(dlopen(name, RTLD_NOW | (symbols == Symbols::kGlobal ? RTLD_GLOBAL : RTLD_LOCAL))),
      error_(handle_ == nullptr ? dlerror() : "") {}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace foveal
