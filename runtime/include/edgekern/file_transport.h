/* A transport for systems with POSIX threads: a background thread reads weights.bin.
 * Link edgekern::file_transport.
 *
 * All that it reads is checked, so a file that is short or damaged, or that changes while it is
 * open, fails the call that reads the wrong part.
 */
#ifndef EDGEKERN_FILE_TRANSPORT_H
#define EDGEKERN_FILE_TRANSPORT_H

#include "transport.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The transport's storage, which the caller owns and must not move. Its fields are private. */
typedef struct edgekern_file_transport {
  uint64_t words[1152];
} edgekern_file_transport;

/* Opens the file, starts the thread, and sets `*transport`. A `bytes_per_second` that is not 0
 * limits the rate. After a failure there is nothing to close. */
edgekern_status edgekern_file_transport_open(edgekern_file_transport* file, const char* path,
                                             uint64_t bytes_per_second,
                                             edgekern_transport* transport);

/* Ends the thread and closes the file. No call may be using the transport. */
void edgekern_file_transport_close(edgekern_file_transport* file);

#ifdef __cplusplus
}
#endif

#endif
