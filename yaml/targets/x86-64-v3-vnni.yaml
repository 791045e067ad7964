# Not based on x86-64-v3, whose emulator lacks these instructions.
edgekern_format: 1
isa: avx2
extensions: [vnni]
processor: x86_64
features: [avx2, avx_vnni, bmi2, f16c, fma]
flags: [-march=x86-64-v3, -mavxvnni]
l1_bytes: 32KiB
l2_bytes: 512KiB
cross_compiler: x86_64-linux-gnu-g++
