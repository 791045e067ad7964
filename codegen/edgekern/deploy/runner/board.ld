/* The build defines flash_origin, ram_origin and stack_top. No region has a length, since
 * deploy/boards.py says more clearly than the linker what does not fit. */
ENTRY(reset)

SECTIONS {
  .text flash_origin : {
    KEEP(*(.start))
    *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    constructors_end = .;
  }
  data_image = .;

  . = ram_origin;
  .data : AT(data_image) {
    data_start = .;
    *(.data .data.* .sdata .sdata.*)
    data_end = .;
  }
  .bss (NOLOAD) : {
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
    zeros_end = .;
  }

  /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame) }
}
