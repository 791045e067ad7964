"""All C++ text: names, types, and Jinja templates for whole files. Internal."""
