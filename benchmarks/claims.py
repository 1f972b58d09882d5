"""The claims of docs/results.md, tested on every run in a results folder.

A claim is tested once per run, so Holm's correction covers its runs.
"""

import argparse

import pandas as pd

from adclib import holm
from adclib.stats import LEVEL
from adclib.study.summary import Summary
from benchmarks.measure import show

CLAIMS = {
    "SMART ps": ["Plain vote", "Best member", "SMART vm", "SMART pa", "SVM", "MetaLazy"],
    "SMART+": ["SMART ps", "TF-IDF, linear SVM", "Embeddings"],
}


def test(summary: Summary, method: str, other: str) -> pd.DataFrame:
    rows = []
    for run, results in summary.results.items():
        named = [name for name in results.methods if name.startswith(other)]
        if method in results.methods and named:
            found = results.compare([(method, named[0])]).iloc[0]
            rows.append({"run": run, "difference": found["difference"], "p": found["p"]})
    tests = pd.DataFrame(rows, columns=["run", "difference", "p"])
    tests["Holm p"] = holm(tests["p"])
    return tests.assign(changed=(tests["p"] < LEVEL) != (tests["Holm p"] < LEVEL))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="figures")
    summary = Summary(parser.parse_args().folder)
    for method, others in CLAIMS.items():
        for other in others:
            print(f"\n{method} against {other}")
            show(test(summary, method, other).to_dict("records"))


if __name__ == "__main__":
    main()
