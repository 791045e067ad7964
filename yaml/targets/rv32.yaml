edgekern_format: 1
isa: generic
processor: riscv32
flags: [-march=rv32imac, -mabi=ilp32, -mstrict-align]
cross_compiler: riscv64-unknown-elf-g++
emulator: [qemu-system-riscv32, -M, virt, -bios, none]
# The machine has only RAM. Its first part stands in for flash.
board:
  flash_origin: 0x80000000
  flash_bytes: 512KiB
  ram_origin: 0x80100000
  ram_bytes: 512KiB
  clock_hz: 1000000000
