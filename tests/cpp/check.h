// A test harness small enough to cross-compile: CHECK what must hold, and return finish().
#pragma once

#include <cstdio>

namespace check {

inline int passed = 0;
inline int failed = 0;

inline bool record(bool ok, const char* file, int line, const char* condition) {
  if (!ok) std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
  ++(ok ? passed : failed);
  return ok;
}

inline int finish() {
  std::printf("checks: %d held, %d did not\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}

}  // namespace check

// Evaluates to whether the condition held, so a caller can print more on failure.
#define CHECK(...) ::check::record(static_cast<bool>(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
