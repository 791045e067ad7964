// Everything that a compiled Python kernel's definition uses. Do not compile it with -ffast-math.
#pragma once

// Eight doubles are wider than a register, but only ever pass between inlined functions.
#pragma GCC diagnostic ignored "-Wpsabi"

#include "tile/arithmetic.h"
#include "tile/dot.h"
#include "tile/formats.h"
#include "tile/loops.h"
#include "tile/math.h"
#include "tile/memory.h"
#include "tile/print.h"
#include "tile/program.h"
#include "tile/shuffles.h"
#include "tile/sort.h"
