"""The typed tile IR between the kernel language and its back ends. It knows no target. Internal."""
