edgekern_format: 1
isa: neon
processor: aarch64
l1_bytes: 32KiB
l2_bytes: 512KiB
cross_compiler: aarch64-linux-gnu-g++
emulator: [qemu-aarch64]
