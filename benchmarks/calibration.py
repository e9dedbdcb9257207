"""Does every test and interval keep its level, or say that it may not? Writes build/calibration.md.

It takes about 35 minutes on two cores. Give a smaller number of runs, or words from the names of
the settings, for a quicker look. It exits with an error if a promise is broken.
"""

import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.questions import Answer, ask
from benchmarks.settings import SETTINGS, Setting

BUILD = Path(__file__).parents[1] / "build"
RUNS = 1_000
MOST_MISSED = 0.08  # of the quiet answers
LEAST_ANSWERS = 200  # for a verdict
LEAST_QUIET = 0.95  # in a comfortable setting
COMFORTABLE_CLUSTERS = 30  # for each degree of freedom


def runs(
    setting: Setting, n_runs: int, attempt: int = 0, n_jobs: int = -1
) -> Iterator[list[Answer]]:
    seeds = [(zlib.crc32(setting.name.encode()), attempt, run) for run in range(n_runs)]
    return Parallel(n_jobs, return_as="generator")(delayed(ask)(setting, seed) for seed in seeds)


def tally(setting: Setting, answers: Iterable[list[Answer]]) -> pd.DataFrame:
    """By question: how often it answers quietly, and how often those answers, and all, miss."""
    table = pd.DataFrame([answer for run in answers for answer in run])
    by_question = table.assign(
        quietly=table["missed"].where(table["quiet"]).astype(float),
        unguarded=table["missed"].where(table["given"]).astype(float),
    ).groupby("question", sort=False)
    found = by_question.agg(
        df=("df", "first"),
        answers=("quiet", "sum"),
        quiet=("quiet", "mean"),
        missed=("quietly", "mean"),
        unguarded=("unguarded", "mean"),
    )
    found["error"] = np.sqrt(MOST_MISSED * (1 - MOST_MISSED) / found["answers"].clip(lower=1))
    excess = found["missed"] - MOST_MISSED
    found["liberal"] = (found["answers"] >= LEAST_ANSWERS) & (excess > 2 * found["error"])
    enough = (setting.clusters or np.inf) >= COMFORTABLE_CLUSTERS * found["df"]
    found["comfortable"] = setting.comfortable & enough
    return found


def _line(setting: Setting, found: pd.DataFrame) -> str:
    """The worst test and the worst interval, of those with enough quiet answers for a verdict."""
    cells = [setting.name]
    for kind in (found[found["df"] > 0], found[found["df"] == 0]):
        judged = kind[kind["answers"] >= LEAST_ANSWERS].sort_values("missed")
        worst = [f"{100 * row.missed:.1f} ± {100 * row.error:.1f}" for row in judged.itertuples()]
        cells += [
            f"{100 * kind['quiet'].mean():.0f}",
            (worst or ["–"])[-1],
            f"{100 * kind['unguarded'].max():.0f}",
        ]
    return "| " + " | ".join(cells) + " |"


def main(words: list[str]) -> None:
    from tqdm import tqdm  # which the tests do without

    n_runs = int(words.pop(0)) if words and words[0].isdigit() else RUNS
    chosen = [s for s in SETTINGS if all(word in s.name for word in words)]
    lines = [
        "| Setting | Tests: quiet | Worst | Unguarded | Intervals: quiet | Worst | Unguarded |",
        "|---" * 7 + "|",
    ]
    details, broken = [], []
    for number, setting in enumerate(chosen, 1):

        def simulate(
            attempt: int, setting: Setting = setting, number: int = number
        ) -> pd.DataFrame:
            total, title = round(n_runs * setting.share), f"{number}/{len(chosen)} {setting.name}"
            return tally(setting, tqdm(runs(setting, total, attempt), title, total))

        found = simulate(0)
        if found["liberal"].any():  # among hundreds of questions, one may miss by chance
            found["again"] = (again := simulate(1))["missed"]
            found["liberal"] &= again["liberal"]
        failed = found["liberal"] | (found["comfortable"] & (found["quiet"] < LEAST_QUIET))
        broken += [f"{setting.name}: {question}" for question in found.index[failed]]
        lines.append(_line(setting, found))
        details.append(f"\n## {setting.name}\n\n```\n{found.round(3).to_string()}\n```")
        BUILD.mkdir(exist_ok=True)
        (BUILD / "calibration.md").write_text("\n".join(lines + details) + "\n", "utf-8")
    print(*lines, sep="\n")
    sys.exit("These break the promise:\n" + "\n".join(broken) if broken else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
