// For generated code: marks a step that every wrapper takes. Left to itself, a compiler copies it
// into wrappers that should be small, and stops copying it in a registry that is large.
#pragma once

#ifdef __OPTIMIZE_SIZE__
#define EDGEKERN_WRAPPER_STEP [[gnu::noinline]] inline
#else
#define EDGEKERN_WRAPPER_STEP [[gnu::always_inline]] inline
#endif
