#include "base/error.h"

#include <cstdio>
#include <cstdlib>

namespace foveal {

void abort_at(std::source_location where) {
  std::fprintf(stderr, "foveal: broken invariant at %s:%u; please report this bug\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace foveal
