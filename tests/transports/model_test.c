/* The C API of a streamed model, over transports that work and transports that fail. */
#include <edgekern/dma_transport.h>
#include <edgekern/file_transport.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tagger/model.h>
#include <unistd.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { SCORES = 6 * 5 };
static const int64_t tokens[] = {599, 3, 4, 5, 0, 3};
static float expected[SCORES];

struct instance {
  tagger_model model;
  char spacer, arena[TAGGER_ARENA_BYTES(1)];
};
static struct instance first, second;

void edgekern_platform_log(const char* where, const edgekern_status* status) {
  CHECK(where && status->message);
}

static edgekern_status init(struct instance* own, edgekern_transport transport) {
  return tagger_init(&own->model, own->arena, sizeof own->arena, NULL, &transport);
}

static edgekern_status forward(struct instance* own) {
  float scores[SCORES];
  const edgekern_status status = tagger_forward(&own->model, tokens, scores);
  CHECK(status.error || memcmp(scores, expected, sizeof scores) == 0);
  return status;
}

static edgekern_transport from_memory(const char* weights, size_t bytes) {
  static edgekern_dma_transport dma;
  return edgekern_dma_transport_init(&dma, (uintptr_t)weights, bytes, NULL);
}

static void init_refuses_what_is_wrong(void) {
  static char image[TAGGER_WEIGHTS_BYTES];
  const edgekern_transport good = from_memory(image, sizeof image), none = {0};
  memcpy(image, tagger_weights, sizeof image);
  CHECK(init(&first, none).error == EDGEKERN_INVALID_ARGUMENT);
  CHECK(tagger_init(&first.model, first.arena, sizeof first.arena, NULL, NULL).error);
  CHECK(tagger_init(&first.model, first.arena, sizeof first.arena - 1, NULL, &good).error);
  CHECK(tagger_init(&first.model, first.arena, 1, NULL, &good).error);
  CHECK(!init(&first, good).error);

  ++image[8];
  CHECK(init(&first, good).error == EDGEKERN_VERSION_MISMATCH);
  CHECK(strstr(forward(&first).message, "must succeed first"));
  --image[8];
  CHECK(strstr(init(&first, from_memory(image, sizeof image / 2)).message, "cut short"));
  memset(image + sizeof image / 2, 0xff, sizeof image / 2); /* As flash that was not written. */
  CHECK(strstr(init(&first, from_memory(image, sizeof image)).message, "cut short"));

  edgekern_file_transport file;
  edgekern_transport other;
  CHECK(!edgekern_file_transport_open(&file, "other.bin", 0, &other).error);
  CHECK(strstr(init(&first, other).message, "another model"));
  edgekern_file_transport_close(&file);
}

static size_t in_flight, most_in_flight;
static int calls_until_failure;

static edgekern_status planted(void) {
  const edgekern_status fine = {0}, failure = {EDGEKERN_ACCESS_FAILED, "planted", -1, 0};
  return calls_until_failure-- == 0 ? failure : fine;
}

static edgekern_status failing_start(void* context, void* to, uint64_t offset, size_t bytes) {
  const edgekern_status status = planted();
  if (status.error) return status;
  memcpy(to, (const char*)context + offset, bytes);
  if (++in_flight > most_in_flight) most_in_flight = in_flight;
  return status;
}

static edgekern_status failing_wait(void* context, size_t pending) {
  const edgekern_status status = planted();
  CHECK(context && pending < in_flight + !pending);
  if (!status.error || pending == 0) in_flight = pending;
  return status;
}

static void no_failure_leaves_a_transfer_in_flight(void) {
  const edgekern_transport transport = {failing_start, failing_wait, (void*)tagger_weights};
  for (int call = 0;; ++call) {
    calls_until_failure = call;
    edgekern_status status = init(&first, transport);
    const bool is_ready = !status.error;
    if (is_ready) status = forward(&first);
    CHECK(in_flight == 0);
    if (calls_until_failure >= 0) break;
    CHECK(status.error == EDGEKERN_ACCESS_FAILED && strcmp(status.message, "planted") == 0);
    CHECK(!is_ready || !forward(&first).error);
  }
  CHECK(most_in_flight > 1);

  calls_until_failure = -1;
  const int64_t wrong[][6] = {{0, 0, 0, 0, 0, 600}, {-1}, {INT64_MIN}, {INT64_C(1) << 32}};
  for (int i = 0; i < 4; ++i) {
    float scores[SCORES];
    CHECK(tagger_forward(&first.model, wrong[i], scores).error == EDGEKERN_INVALID_ARGUMENT);
    CHECK(in_flight == 0);
  }
}

static void* run_from_the_file(void* own) {
  edgekern_file_transport file;
  edgekern_transport transport;
  CHECK(!edgekern_file_transport_open(&file, "tagger/weights.bin", 0, &transport).error);
  CHECK(!init(own, transport).error);
  for (int i = 0; i < 10; ++i) CHECK(!forward(own).error);
  edgekern_file_transport_close(&file);
  return NULL;
}

static void a_file_that_shrinks_fails_the_call(void) {
  edgekern_file_transport file;
  edgekern_transport transport;
  CHECK(!edgekern_file_transport_open(&file, "tagger/weights.bin", 0, &transport).error);
  CHECK(!init(&first, transport).error && !forward(&first).error);
  CHECK(truncate("tagger/weights.bin", TAGGER_WEIGHTS_BYTES / 2) == 0);
  CHECK(forward(&first).error == EDGEKERN_INVALID_EXTERNAL_DATA);
  edgekern_file_transport_close(&file);
}

int main(void) {
  CHECK(!init(&first, from_memory(tagger_weights, TAGGER_WEIGHTS_BYTES)).error);
  CHECK(!tagger_forward(&first.model, tokens, expected).error);
  for (int i = 0; i < SCORES; ++i) printf("%.9g\n", expected[i]);

  init_refuses_what_is_wrong();
  no_failure_leaves_a_transfer_in_flight();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run_from_the_file, &second) == 0);
  run_from_the_file(&first);
  CHECK(pthread_join(thread, NULL) == 0);
  a_file_that_shrinks_fails_the_call();
  return 0;
}
