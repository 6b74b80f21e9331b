"""Compiled inner loops. Each is serial and releases the GIL; callers supply the threads.

numba refreshes a cached kernel only when the kernel's own file changes. After editing a file that
others import, delete this folder's `__pycache__`.
"""
