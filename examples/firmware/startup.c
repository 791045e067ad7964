/* The least that a Cortex-M needs before main(). Output goes to the debugger, by semihosting. */
#include <stdint.h>
#include <string.h>

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXITED_NORMALLY = 0x20026, EXITED_WITH_ERROR = 0x20023 };

extern char data_image[], data_start[], data_end[], zeros_start[], zeros_end[], stack_top[];
int main(void);

static void semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char* text) { semihost(WRITE_TEXT, (uintptr_t)text); }

void reset(void) {
#ifdef __ARM_FP
  /* Turns the floating-point unit on, and Helium with it. */
  *(volatile uint32_t*)0xE000ED88 = 0xF << 20;
  __asm__ volatile("dsb\n isb");
#endif
  memcpy(data_start, data_image, (size_t)(data_end - data_start));
  memset(zeros_start, 0, (size_t)(zeros_end - zeros_start));
  semihost(EXIT, main() == 0 ? EXITED_NORMALLY : EXITED_WITH_ERROR);
}

static void fault(void) {
  print("fault\n");
  semihost(EXIT, EXITED_WITH_ERROR);
}

__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
