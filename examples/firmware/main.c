/* Prepares samples with a Python kernel, through the registry, and runs a compiled model on them.
 */
#include <kws/model.h>
#include <ops/registry.h>

enum { SAMPLES = 128, CLASSES = 4 };

/* From startup.c. */
void print(const char* text);

static int16_t samples[SAMPLES];
static float features[SAMPLES], scores[CLASSES];
static char arena[KWS_ARENA_BYTES(1)];

void edgekern_platform_log(const char* where, const edgekern_status* status) {
  print(where);
  print(": ");
  print(status->message);
  print("\n");
}

static edgekern_status normalize(void) {
  const int32_t sizes[] = {SAMPLES};
  edgekern_tensor in = {.data = samples, .sizes = sizes, .dim = 1, .dtype = EDGEKERN_DTYPE_SHORT};
  edgekern_tensor out = {.data = features, .sizes = sizes, .dim = 1, .dtype = EDGEKERN_DTYPE_FLOAT};
  edgekern_value args[] = {{EDGEKERN_TAG_TENSOR, {.tensor = &in}},
                           {EDGEKERN_TAG_DOUBLE, {.real = 1.0 / 256}},
                           {EDGEKERN_TAG_TENSOR, {.tensor = &out}}};
  const edgekern_registry registry = ops_kernels();
  edgekern_operator op;
  edgekern_find(&registry, "audio::normalize.out", &op);
  return edgekern_invoke(&op, NULL, args, 3);
}

static void print_score(float score) {
  char line[] = "0.0000\n";
  int rest = (int)(score * 10000 + 0.5f);
  for (int digit = 5; digit > 1; --digit, rest /= 10) line[digit] = (char)('0' + rest % 10);
  line[0] = (char)('0' + rest);
  print(line);
}

int main(void) {
  /* A sawtooth stands in for the microphone. */
  for (int i = 0; i < SAMPLES; ++i) samples[i] = (int16_t)(i % 20 * 100 - 950);

  kws_model model;
  if (kws_init(&model, arena, sizeof arena, NULL).error || normalize().error ||
      kws_forward(&model, features, scores).error) {
    return 1;
  }
  for (int i = 0; i < CLASSES; ++i) print_score(scores[i]);
  return 0;
}
