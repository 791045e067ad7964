// Between board.cpp and the file for a kind of core: cortex_m.cpp or riscv.cpp.
#pragma once

#include <cstdint>

// Asks the emulator to do something for the firmware.
intptr_t semihost(int operation, const void* argument);

// The core calls these once it has a stack. A cause is its number for an exception.
extern "C" [[noreturn]] void board_main();
extern "C" [[noreturn]] void board_fault(uint32_t cause, uint32_t address, uint32_t detail);
