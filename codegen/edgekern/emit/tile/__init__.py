"""The tile IR as C++. What both back ends use is here, and the rest is in cpu/ and cuda/."""
