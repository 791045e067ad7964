# The Cortex-M0+ runs the same code.
edgekern_format: 1
isa: generic
processor: arm
flags: [-mcpu=cortex-m0, -mthumb, -mfloat-abi=soft]
cross_compiler: arm-none-eabi-g++
emulator: [qemu-system-arm, -M, microbit]
board:
  flash_origin: 0x00000000
  flash_bytes: 256KiB
  ram_origin: 0x20000000
  ram_bytes: 16KiB
  clock_hz: 16000000
