"""Calls one reader's function with JSON arguments, and prints its result or its error as one line of JSON.

A SyntaxError blames the model-written text, so it is worth another try. Any other error is about the data.
"""

import importlib
import json
import sys

try:
    module, function = sys.argv[1].rsplit(".", 1)
    call = getattr(importlib.import_module(f"daat_locus.readers.{module}"), function)
    reply = {"result": call(*json.loads(sys.argv[2]))}
except Exception as error:
    reply = {"error": str(error) or type(error).__name__, "in_call": isinstance(error, SyntaxError)}
print("\n" + json.dumps(reply, default=str))
