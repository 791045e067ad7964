// The default platform hooks. Only a hosted system gets stdio, which needs a heap on bare metal.
#include "edgekern/platform.h"

#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__))
#define EDGEKERN_HAS_STDIO 1
#include <cstdio>
#else
#define EDGEKERN_HAS_STDIO 0
#endif

__attribute__((weak)) void edgekern_platform_log([[maybe_unused]] const char* operator_name,
                                                 [[maybe_unused]] const edgekern_status* status) {
#if EDGEKERN_HAS_STDIO
  char detail[48] = "";
  if (status->argument >= 0) {
    std::snprintf(detail, sizeof detail, " (argument %d)", static_cast<int>(status->argument));
  } else if (status->error == EDGEKERN_MEMORY_ALLOCATION_FAILED) {
    std::snprintf(detail, sizeof detail, " (at least %zu bytes needed)", status->scratch_peak);
  }
  std::fprintf(stderr, "edgekern: %s: %s: %s%s\n", operator_name,
               edgekern_error_name(status->error), status->message, detail);
#endif
}

__attribute__((weak)) void edgekern_platform_abort([[maybe_unused]] const char* file,
                                                   [[maybe_unused]] int line,
                                                   [[maybe_unused]] const char* condition) {
#if EDGEKERN_HAS_STDIO
  std::fprintf(stderr, "%s:%d: edgekern: check failed: %s\n", file, line, condition);
#endif
  __builtin_trap();
}
