/* Arm's MPS2 board with the AN505 image, as the secure state sees it. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x30000000, LENGTH = 32K
  EXTERNAL (r) : ORIGIN = 0x80000000, LENGTH = 16M
}

ENTRY(reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
  /* Before .text, whose pattern would take the weights too. */
  .weights : { *(.rodata.net_weights) } > EXTERNAL

  .text : {
    KEEP(*(.vectors))
    . = 4 * (16 + 58);
    KEEP(*(.dma_vector))
    *(.text*) *(.rodata*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : { zeros_start = .; *(.bss*) *(COMMON) zeros_end = .; } > RAM
  data_image = LOADADDR(.data);
  ASSERT(stack_top - zeros_end >= 2K, "less than 2 KiB of RAM is left for the stack")
}
