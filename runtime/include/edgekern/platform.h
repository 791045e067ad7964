/* Platform hooks. Each default is weak: define a function of the same name to replace it. */
#ifndef EDGEKERN_PLATFORM_H
#define EDGEKERN_PLATFORM_H

#include "c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reports a failed call. The default writes to standard error, or does nothing on bare metal. */
void edgekern_platform_log(const char* operator_name, const edgekern_status* status);

/* Stops on a broken precondition, and must not return. Only EDGEKERN_DEBUG_CHECKS calls it. */
void edgekern_platform_abort(const char* file, int line, const char* condition);

/* Seeds one call of a random operator. The default counts the calls, from 0 in every process. */
uint64_t edgekern_platform_random_seed(void);

#ifdef __cplusplus
}
#endif

#endif
