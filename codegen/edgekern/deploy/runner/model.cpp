#include <the_model.h>

#include <type_traits>

#include "harness.h"
#include "transport.h"

static MODEL(model) instance;

// A model with a memory budget takes a transport too.
template <typename Init, typename... Arguments>
static edgekern_status initialise(Init init, Arguments... arguments) {
  if constexpr (std::is_invocable_v<Init, Arguments...>) {
    return init(arguments...);
  } else {
    return init(arguments..., requested_transport());
  }
}

Model the_model() {
  return {
      [](auto... arguments) { return initialise(MODEL(init), &instance, arguments...); },
      [](auto... arguments) { return MODEL(call)(&instance, arguments...); },
  };
}
