edgekern_format: 1
isa: generic
extensions: [dsp]
processor: arm
flags: [-mcpu=cortex-m4, -mthumb, -mfloat-abi=hard, -mfpu=fpv4-sp-d16]
cross_compiler: arm-none-eabi-g++
emulator: [qemu-system-arm, -M, mps2-an386]
board:
  flash_origin: 0x00000000
  flash_bytes: 512KiB
  ram_origin: 0x20000000
  ram_bytes: 512KiB
  clock_hz: 25000000
