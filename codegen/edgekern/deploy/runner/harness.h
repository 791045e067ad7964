// How the harness, which is the same for every model, reaches the one that it is linked with.
#pragma once

#include <edgekern/c_api.h>

struct Model {
  edgekern_status (*init)(void* arena, size_t bytes, const edgekern_resources* threads);
  edgekern_status (*call)(const char* method, const edgekern_value* inputs, size_t input_count,
                          edgekern_value* outputs, size_t output_count);
};

Model the_model();
