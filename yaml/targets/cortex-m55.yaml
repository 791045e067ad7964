edgekern_format: 1
isa: helium
extensions: [dsp, helium]
processor: arm
flags: [-mcpu=cortex-m55, -mthumb, -mfloat-abi=hard]
cross_compiler: arm-none-eabi-g++
emulator: [qemu-system-arm, -M, mps3-an547]
board:
  flash_origin: 0x00000000
  flash_bytes: 512KiB
  ram_origin: 0x20000000
  ram_bytes: 512KiB
  clock_hz: 32000000
