// The activations that fused operators name.
#pragma once

#include <string_view>

#include "cpu/basics.h"
#include "edgekern/context.h"

namespace edgekern::cpu {

// Fails the context and returns false for a name that it does not know.
bool parse_activation(KernelContext& context, std::string_view name, Activation& activation);

}  // namespace edgekern::cpu
