edgekern_format: 1
isa: avx2
processor: x86_64
features: [avx2, bmi2, f16c, fma]
flags: [-march=x86-64-v3]
l1_bytes: 32KiB
l2_bytes: 512KiB
cross_compiler: x86_64-linux-gnu-g++
emulator: [qemu-x86_64, -cpu, max]
