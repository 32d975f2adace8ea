"""pyoperon's genetic programming, with its choice by description length, for `formulas.py`.

It runs in an environment of its own. For each line of input, x, y and the noise's deviation in
JSON, it prints the formula that it chose and the processor's seconds.
"""

import json
import sys
import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

for line in sys.stdin:
    x, y, deviation = json.loads(line)
    began = time.process_time()
    search = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,pow,exp,log,sqrt,square,sin,cos,tanh,constant,variable",
        objectives=["r2", "length"],
        max_length=20,
        optimizer_iterations=10,
        max_evaluations=500_000,
        uncertainty=[deviation],
        random_state=0,
    ).fit(np.array(x)[:, None], np.array(y))
    formula = search.get_model_string(search.model_, 12, ["x"]).replace("^", "**")
    print(json.dumps([formula, time.process_time() - began]), flush=True)
