"""nbval compares what templates print. Sections' pictures and progress bars differ between machines."""


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "application/vnd.conjoint.section+json", "stderr")
