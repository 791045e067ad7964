#include <the_model.h>

#include "harness.h"

static MODEL(model) instance;

Model the_model() {
  return {
      [](auto... arguments) { return MODEL(init)(&instance, arguments...); },
      [](auto... arguments) { return MODEL(call)(&instance, arguments...); },
  };
}
