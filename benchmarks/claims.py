"""The claims of docs/results.md, tested on every run of several folds in a results folder.

A claim is tested once per run, so Holm's correction covers its runs.
"""

import argparse

import pandas as pd

from adclib import corrected_t_test, holm
from adclib.stats import LEVEL
from adclib.study.summary import Summary
from benchmarks.measure import show

CLAIMS = {
    "SMART ps": ["Plain vote", "Best member", "SMART vm", "SMART pa", "SVM", "MetaLazy"],
    "SMART+": ["SMART ps", "TF-IDF, linear SVM", "Embeddings"],
}


def test(summary: Summary, method: str, other: str) -> pd.DataFrame:
    rows = []
    for run, scores in summary.scores.items():
        table = scores.pivot_table("macro_f1", "fold", "method")
        table.columns = table.columns.str.replace("^Embeddings.*", "Embeddings", regex=True)
        if {method, other} <= set(table) and len(both := table[[method, other]].dropna()) > 1:
            share = 1 / summary.records[run]["folds_planned"]
            found = corrected_t_test(both[method], both[other], share)
            rows.append({"run": run, "difference": found.mean_difference, "p": found.pvalue})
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
