"""Search by words and by meaning together. It needs numpy, which is slow to load, so import it at first use."""

import os

# The products here are small: BLAS's threads would only take memory and spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# ONNX Runtime would otherwise report to its makers, under a lasting id for this machine.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
