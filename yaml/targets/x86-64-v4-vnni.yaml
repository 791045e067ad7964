edgekern_format: 1
base: x86-64-v4
extensions: [vnni]
features: [avx512_vnni]
flags: [-mavx512vnni]
