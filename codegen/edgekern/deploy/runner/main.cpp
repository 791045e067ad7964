#include <the_model.h>

#include "harness.h"

static MODEL(model) instance;

int main(int count, char** words) {
  const Model model{
      [](auto... arguments) { return MODEL(init)(&instance, arguments...); },
      [](auto... arguments) { return MODEL(call)(&instance, arguments...); },
  };
  return count == 2 ? serve(model, words[1]) : 2;
}
