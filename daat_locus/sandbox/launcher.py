"""A script that runs one of our modules. An import would list the folder above the package, which is closed."""

import importlib.util
import os
import runpy
import sys

package = os.path.dirname(os.path.dirname(__file__))
spec = importlib.util.spec_from_file_location("daat_locus", os.path.join(package, "__init__.py"))
assert spec
sys.modules["daat_locus"] = importlib.util.module_from_spec(spec)
del sys.argv[0]
runpy.run_module(f"daat_locus.{sys.argv[0]}", run_name="__main__")
