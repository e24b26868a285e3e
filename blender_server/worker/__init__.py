"""The code that runs inside Blender. Only the zygote imports it, and `operations` lists what it does."""
