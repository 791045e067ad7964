/* Runs a model whose weights are six times the size of the RAM. */
#include <edgekern/dma_transport.h>
#include <net/model.h>

enum { FEATURES = 128, CLASSES = 10 };

/* From startup.c and dma.c. */
void print(const char* text);
edgekern_transport dma_transport(const char* weights, size_t bytes);

static float features[FEATURES], scores[CLASSES];
static char arena[NET_ARENA_BYTES(1)];

static bool classify(edgekern_transport transport) {
  net_model model;
  edgekern_status status = net_init(&model, arena, sizeof arena, NULL, &transport);
  if (!status.error) status = net_forward(&model, features, scores);
  if (status.error) {
    print(status.message);
    return false;
  }
  int best = 0;
  for (int i = 1; i < CLASSES; ++i) best = scores[i] > scores[best] ? i : best;
  const int chance = (int)(scores[best] * 1000);
  const char line[] = {
      '0' + best, ' ', '0' + chance / 100, '0' + chance / 10 % 10, '0' + chance % 10, '\n', 0};
  print(line);
  return true;
}

int main(void) {
  for (int i = 0; i < FEATURES; ++i) features[i] = (float)(i % 20 * 10 - 95);
  if (!classify(dma_transport(net_weights, NET_WEIGHTS_BYTES))) return 1;

  /* Without a driver, the core copies the weights itself. */
  static edgekern_dma_transport copier;
  return !classify(
      edgekern_dma_transport_init(&copier, (uintptr_t)net_weights, NET_WEIGHTS_BYTES, NULL));
}
