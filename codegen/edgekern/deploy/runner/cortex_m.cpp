// Start-up, faults and time on any Cortex-M.
#include "board.h"
#include "system.h"

extern "C" char stack_top[];

namespace {

volatile uint32_t& reg(uintptr_t address) { return *reinterpret_cast<uint32_t*>(address); }

constexpr uintptr_t kTickControl = 0xE000E010, kTickReload = 0xE000E014, kTickValue = 0xE000E018;
constexpr uintptr_t kFaultStatus = 0xE000ED28, kCoprocessorAccess = 0xE000ED88;
constexpr uint32_t kTickPeriod = 1 << 24;

volatile uint32_t wraps;

void count_wrap() { wraps = wraps + 1; }

// The core has pushed r0 to r3, r12, lr and pc.
extern "C" __attribute__((used)) void report_fault(const uint32_t* pushed, uint32_t exception) {
  board_fault(exception, pushed[6], __ARM_ARCH >= 7 ? reg(kFaultStatus) : 0);
}

__attribute__((naked)) void fault() { asm("mov r0, sp\n mrs r1, ipsr\n bl report_fault"); }

}  // namespace

extern "C" void reset() {
#ifdef __ARM_FP
  reg(kCoprocessorAccess) = 0xF << 20;
  asm volatile("dsb\n isb");
#endif
  reg(kTickReload) = kTickPeriod - 1;
  reg(kTickValue) = 0;
  reg(kTickControl) = 7;  // Enabled, with its interrupt, on the processor's clock.
  board_main();
}

__attribute__((section(".start"), used)) static const struct {
  char* stack;
  void (*handlers[15])();
} kVectors = {stack_top,
              {reset, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault,
               fault, fault, count_wrap}};

intptr_t semihost(int operation, const void* argument) {
  register intptr_t r0 asm("r0") = operation;
  register const void* r1 asm("r1") = argument;
  asm volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

int64_t machine::now() {
  uint32_t before, left;
  do {
    before = wraps;
    left = reg(kTickValue);
  } while (before != wraps);
  // The interrupt comes as the count reaches 0.
  return int64_t{before} * kTickPeriod + (kTickPeriod - left) % kTickPeriod;
}
