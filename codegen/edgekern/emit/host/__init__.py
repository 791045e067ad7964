"""The C++ of compiled launchers, and the files that hold them and their programs."""
