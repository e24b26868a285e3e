"""The code that runs inside Blender. Only the zygote imports it, and `server` lists its operations."""
