// The part of the runner that is the same for every model.
#pragma once

#include <edgekern/c_api.h>

struct Model {
  edgekern_status (*init)(void* arena, size_t bytes, const edgekern_resources* threads);
  edgekern_status (*call)(const char* method, const edgekern_value* inputs, size_t input_count,
                          edgekern_value* outputs, size_t output_count);
};

// Reads a request from standard input, and writes the reply to the file.
int serve(const Model& model, const char* reply_path);
