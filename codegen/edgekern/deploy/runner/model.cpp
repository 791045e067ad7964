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

// On a device, a call only queues its work.
static edgekern_status finished(const edgekern_status& status) {
#ifdef RUNNER_ON_CUDA
  if (status.error == EDGEKERN_OK) return MODEL(wait)(&instance);
#endif
  return status;
}

Model the_model() {
  return {
      [](auto... arguments) { return initialise(MODEL(init), &instance, arguments...); },
      [](auto... arguments) { return finished(MODEL(call)(&instance, arguments...)); },
  };
}
