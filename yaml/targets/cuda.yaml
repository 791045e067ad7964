# An NVIDIA GPU. What it has no kernel for runs as plain C++, on whatever CPU is beside it.
edgekern_format: 1
isa: generic
cuda:
  archs: [87, 90]
