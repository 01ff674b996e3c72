"""How the moves are compiled: only as parts of the loops that call them.

Called from Python, they are plain functions.
"""

from numba.extending import register_jitable

allocating = register_jitable(error_model="numpy")
#: For a function that makes no array, and so need not count references.
inner = register_jitable(error_model="numpy", _nrt=False)
