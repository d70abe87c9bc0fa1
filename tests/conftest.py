import os

# Tests run side by side. Native threads that spin while they wait would slow each other many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """Java goes last: once it runs in a process, workers start too slowly for the tests with short budgets."""
    items.sort(key=lambda item: item.path.name in ("test_weka.py", "test_average_ranking.py"))
