"""Crashes CPython as a C extension would that drops a reference which it does not own."""

import ctypes

packet = bytearray(b"GET /index.html")
ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(id(packet)))
print(len(packet))
