# Plain C++, without intrinsics, for any processor.
edgekern_format: 1
isa: generic
l1_bytes: 32KiB
l2_bytes: 256KiB
