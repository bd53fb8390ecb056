"""The script that the user's interpreter runs. It leaves `sys.path` to the user's program."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    del sys.path[0]
    sys.dont_write_bytecode = True
    package = types.ModuleType("_reusefix_probe")
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
    sys.modules[package.__name__] = package
    importlib.import_module(package.__name__ + "." + (sys.argv[1:] or ["server"])[0]).main()
