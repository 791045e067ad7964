// Every type that a kernel's signature can mention.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "array_ref.h"
#include "context.h"
#include "error.h"
#include "scalar.h"
#include "scalar_type.h"
#include "tensor.h"
#include "tensor_list.h"
