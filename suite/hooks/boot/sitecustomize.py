"""Python runs this file as it starts, because `suite measure` puts its folder first on PYTHONPATH.

It loads the hooks, and then gives way to the user's own sitecustomize. Any Python can read it.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]

if sys.hexversion >= 0x03080000:
    import importlib.util

    _file = os.path.join(os.path.dirname(_folder), "__init__.py")
    _spec = importlib.util.spec_from_file_location("_suite_hooks", _file)
    if _spec and _spec.loader:
        sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
        _spec.loader.exec_module(sys.modules[_spec.name])
        importlib.import_module("_suite_hooks.install").install()

_this_module = sys.modules.pop("sitecustomize")  # Python 2 would empty a module that nobody holds
# If the user has none, this raises the ImportError that Python expects, and ignores.
__import__("sitecustomize")
