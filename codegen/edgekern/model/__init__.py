from edgekern.model._scalar_type import ScalarType

__all__ = ["ScalarType"]
