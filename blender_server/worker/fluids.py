"""Makes liquid and smoke bake in the bpy wheel.

The wheel creates the `manta` module before Mantaflow has linked its classes to their bases. They lack every
inherited method, so a bake fails halfway and aborts the process. Blender links the C++ side itself when a fluid
is first used; the Python side is linked here.
"""

import ctypes
from typing import Any

import bpy

_BASES = {
    "GridBase": ("Grid_Real", "Grid_Vec3", "Grid_int"),
    "Grid_Real": ("LevelsetGrid",),
    "Grid_Vec3": ("MACGrid",),
    "Grid_int": ("FlagGrid",),
    "MeshDataBase": ("MeshDataImpl_Real", "MeshDataImpl_Vec3", "MeshDataImpl_int"),
    "ParticleBase": ("ParticleSystem_BasicParticleData", "ParticleSystem_ParticleIndexData"),
    "ParticleDataBase": ("ParticleDataImpl_Real", "ParticleDataImpl_Vec3", "ParticleDataImpl_int"),
    "ParticleSystem_BasicParticleData": ("BasicParticleSystem",),
    "ParticleSystem_ParticleIndexData": ("ParticleIndexSystem",),
    "Shape": ("Box", "Cylinder", "NullShape", "Slope", "Sphere"),
}


def domains() -> list[Any]:
    """The settings of every fluid domain."""
    modifiers = (
        modifier for item in bpy.data.objects for modifier in item.modifiers if modifier.type == "FLUID"
    )
    return [modifier.domain_settings for modifier in modifiers if modifier.fluid_type == "DOMAIN"]


def install() -> None:
    """Puts each class's bases into its method resolution order. Bases come first in `_BASES`."""
    import manta

    classes = {each.__name__: each for each in vars(manta).values() if isinstance(each, type)}
    for base, heirs in _BASES.items():
        for heir in (classes[name] for name in heirs):
            # Built-in types refuse new bases, so the field that holds the order is found and written.
            fields = (ctypes.c_void_p * (type.__basicsize__ // 8)).from_address(id(heir))
            place = next(index for index, value in enumerate(fields) if value == id(heir.__mro__))
            order = (heir, *classes[base].__mro__)
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(order))
            fields[place] = id(order)
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(heir))
