"""Prints, for the code objects of some modules, each line table and what Python makes of it."""

import contextlib
import sys
import textwrap
import types

codes = [module.__loader__.get_code(module.__name__) for module in (contextlib, textwrap)]
codes.append(compile("x = (\n" + "\n" * 5000 + "f(),\n" + "a," * 400 + ")", "far", "exec"))
for code in codes:
    codes += [value for value in code.co_consts if isinstance(value, types.CodeType)]
    print("table", sys.version_info.minor, code.co_firstlineno, code.co_linetable.hex())
    for begin, end, line in code.co_lines():
        for offset in {begin, end - 2} if line and end > begin else ():
            print(offset, line)
