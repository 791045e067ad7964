edgekern_format: 1
base: aarch64
extensions: [dotprod]
features: [asimddp]
flags: [-march=armv8.2-a+dotprod]
