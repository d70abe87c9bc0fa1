import os

# Tests run side by side. Native threads that spin while they wait would slow each other many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
