// The harness's machine, under an operating system.
#include <edgekern/file_transport.h>
#include <edgekern/thread_pool.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "system.h"
#include "transport.h"

namespace machine {

static FILE *request, *reply;
static int64_t first_data_bytes;

// A line of the process's status, or 0. getrusage() would count the process that started this one.
static int64_t resident_bytes(const char* key) {
  int64_t kibibytes = 0;
  if (FILE* const status = fopen("/proc/self/status", "r")) {
    for (char line[128]; fgets(line, sizeof line, status);) {
      if (strncmp(line, key, strlen(key)) == 0) kibibytes = atol(line + strlen(key));
    }
    fclose(status);
  }
  return kibibytes * 1024;
}

const int64_t kWarmUp = 30000000, kMeasuring = 200000000;

void receive(void* to, size_t bytes) {
  if (fread(to, 1, bytes, request) != bytes) exit(2);
}

void send(const void* from, size_t bytes) {
  if (bytes) fwrite(from, 1, bytes, reply);
}

void finish() {
  const int64_t own = first_data_bytes + resident_bytes("RssFile:") + resident_bytes("RssShmem:");
  const int64_t record[] = {kProcess, own, resident_bytes("VmHWM:")};
  if (first_data_bytes) send(record, sizeof record);
  _Exit(fflush(nullptr) == 0 && !ferror(reply) ? 0 : 1);
}

// Exactly as large as asked for, so that a sanitizer sees a stray access.
void* take_memory(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 64, bytes) != 0) {
    fprintf(stderr, "cannot allocate %zu bytes\n", bytes);
    exit(1);
  }
  return memset(memory, 0, bytes);
}

void give_back_from(void*) {}

int64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1000000000 + time.tv_nsec;
}

edgekern_resources threads(size_t count) {
  static edgekern_thread_pool pool;
  edgekern_resources lent{};
  edgekern_thread_pool_init(&pool, count);
  edgekern_thread_pool_lend(&pool, &lent);
  return lent;
}

edgekern_transport transport(uint64_t bytes_per_second) {
  static edgekern_file_transport file;
  edgekern_transport opened;
  if (edgekern_file_transport_open(&file, "weights", bytes_per_second, &opened).error) finish();
  return opened;
}

void watch_stack() {}
void report_stack() {}

}  // namespace machine

int main() {
  machine::request = fopen("request", "rb");
  machine::reply = fopen("reply", "wb");
  if (!machine::request || !machine::reply) return 2;
  machine::first_data_bytes = machine::resident_bytes("RssAnon:");
  run_harness();
}
