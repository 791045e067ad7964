// The transport of a model with a memory budget. No other model's program links it.
#pragma once

#include <edgekern/transport.h>

// Reads the file "weights", as the next two numbers of the request say.
const edgekern_transport* requested_transport();

namespace machine {

edgekern_transport transport(uint64_t bytes_per_second);

}  // namespace machine
