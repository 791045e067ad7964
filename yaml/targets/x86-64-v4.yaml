edgekern_format: 1
isa: avx512
processor: x86_64
features: [avx512bw, avx512cd, avx512dq, avx512f, avx512vl]
flags: [-march=x86-64-v4]
l1_bytes: 32KiB
l2_bytes: 1MiB
cross_compiler: x86_64-linux-gnu-g++
