// Start-up, faults and time on RV32, in machine mode.
#include "board.h"
#include "system.h"

asm(R"(
  .pushsection .start, "ax"
  .option arch, +zicsr
  .globl reset
reset:
  la sp, stack_top
  la t0, fault
  csrw mtvec, t0
  li t0, 1 << 13  # Turns the floating-point unit on, if there is one.
  csrs mstatus, t0
  tail board_main

  .balign 4
fault:
  la sp, stack_top
  csrr a0, mcause
  csrr a1, mepc
  csrr a2, mtval
  tail board_fault
  .popsection
)");

// The emulator knows a request by these three instructions, uncompressed and in one page.
__attribute__((naked, aligned(16))) intptr_t semihost(int, const void*) {
  asm(".option push\n .option norvc\n slli zero, zero, 31\n ebreak\n srai zero, zero, 7\n"
      ".option pop\n ret");
}

int64_t machine::now() {
  uint32_t high, low, again;
  do {
    asm volatile("csrr %0, minstreth\n csrr %1, minstret\n csrr %2, minstreth"
                 : "=r"(high), "=r"(low), "=r"(again));
  } while (high != again);
  return int64_t{high} << 32 | low;
}
