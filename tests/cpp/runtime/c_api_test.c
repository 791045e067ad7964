/* The registry as another runtime would call it, from plain C. */
#include <stdio.h>
#include <string.h>
#include <test_ops/registry.h>

#define REQUIRE(condition) \
  if (!(condition)) return printf("line %d failed: %s\n", __LINE__, #condition), 1

int main(void) {
  const edgekern_registry registry = test_ops_kernels();
  float in[] = {1, 2}, result[2] = {0};
  const int32_t sizes[] = {2};
  edgekern_tensor x = {.data = in, .sizes = sizes, .dim = 1, .dtype = EDGEKERN_DTYPE_FLOAT};
  edgekern_tensor out = x;
  out.data = result;
  const edgekern_value terms[] = {{EDGEKERN_TAG_TENSOR, {.tensor = &x}}};
  edgekern_value args[] = {{EDGEKERN_TAG_TENSOR_LIST, {.list = {terms, 1}}},
                           {EDGEKERN_TAG_NONE, {0}},
                           {EDGEKERN_TAG_DOUBLE, {.real = 1.5}},
                           {EDGEKERN_TAG_TENSOR, {.tensor = &out}}};

  edgekern_operator sum;
  REQUIRE(edgekern_find(&registry, "test::sum", &sum).error == EDGEKERN_OPERATOR_MISSING);
  REQUIRE(edgekern_find(&registry, "test::sum.out", &sum).error == EDGEKERN_OK);
  REQUIRE(edgekern_accepts(&sum, args, 4).error == EDGEKERN_OK && result[1] == 0);
  REQUIRE(edgekern_invoke(&sum, NULL, args, 4).error == EDGEKERN_OK && result[1] == 3);

  x.dtype = EDGEKERN_DTYPE_INT;
  const edgekern_status status = edgekern_accepts(&sum, args, 4);
  REQUIRE(strcmp(edgekern_error_name(status.error), "DtypeUnsupported") == 0);
  return 0;
}
