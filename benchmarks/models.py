"""How much accuracy is lost by each way to choose a model: `python -m benchmarks.models FOLDER...`.

A folder's subfolders each hold several models' .npz files for the same rows. Sets of models of
scikit-learn's digits are always added.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from transcal_core import ShiftData, compare_models, load
from transcal_core.analysis.models import TOO_CLOSE, ModelComparison

BUDGETS, _ROUND = (10, 30, 100, 300), 5


def groups(folder: Path) -> Iterator[dict[str, ShiftData]]:
    for each in sorted(path for path in folder.iterdir() if path.is_dir()):
        yield {path.stem: load(path) for path in sorted(each.glob("*.npz"))}


def fresh() -> Iterator[dict[str, ShiftData]]:
    """Four kinds of model of scikit-learn's digits, under eight distortions."""
    pictures, labels = load_digits().images / 16, load_digits().target
    generator = np.random.default_rng(0)
    train, val, target = np.split(generator.permutation(len(labels)), [600, 900])
    kinds = {
        "linear": LogisticRegression(max_iter=500),
        "network": MLPClassifier(max_iter=1000, random_state=0),
        "forest": RandomForestClassifier(random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=40),
    }
    flat, new = pictures.reshape(len(labels), -1), pictures[target]
    fitted = {name: model.fit(flat[train], labels[train]) for name, model in kinds.items()}
    distorted = [new + noise * generator.normal(size=new.shape) for noise in (0.2, 0.4)]
    distorted += [ndimage.rotate(new, angle, (1, 2), False) for angle in (12, 25)]
    distorted += [ndimage.gaussian_filter(new, (0, 1, 1)), ndimage.shift(new, (0, 0, 0.6))]
    for moved in (*distorted, new / 2, new * (generator.random(new.shape) > 0.3)):
        yield {
            name: ShiftData.from_arrays(
                source_val_logits=model.predict_proba(flat[val]),
                source_val_labels=labels[val],
                target_logits=model.predict_proba(moved.reshape(len(target), -1)),
                target_labels=labels[target],
            )
            for name, model in fitted.items()
        }


def draws(models: dict[str, ShiftData], count: int) -> Iterator[dict[str, float]]:
    """Label in rounds until it is settled. Each draw shuffles the rows, and so the order asked."""
    measured = compare_models(models)
    truth = measured.labels.for_every_row()
    accuracy = dict(zip(measured.names, (measured.predictions == truth).mean(axis=1), strict=True))
    lost = {name: max(accuracy.values()) - value for name, value in accuracy.items()}
    blind = compare_models({name: data.without_target_labels() for name, data in models.items()})
    found = {
        "By validation accuracy": lost[blind.table["source_accuracy"].idxmax()],
        "By the label-free estimate": lost[blind.table["accuracy"].idxmax()],
    }
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(truth))
        now, row = replace(blind, predictions=blind.predictions[:, order]), dict(found)
        for labels in range(_ROUND, BUDGETS[-1] + 1, _ROUND):
            if len(asked := now.next_rows(_ROUND)):
                now = now.with_labels(
                    dict(zip(asked, _named(now, truth[order][asked]), strict=True))
                )
            if labels in BUDGETS:
                row[f"With {labels} labels"] = lost[now.best or now.names[0]]
                row[f"Settled by {labels}"] = now.decided or now.too_close
        behind = lost[now.best or now.names[0]]
        row["Decided and wrong"] = now.decided and behind > 0
        row["Too close and wrong"] = now.too_close and behind >= TOO_CLOSE
        yield row


def _named(comparison: ModelComparison, labels: np.ndarray) -> list[str]:
    return [comparison.data.class_names[at] for at in labels]


def timing(rows: int = 50_000) -> None:
    generator = np.random.default_rng(0)
    labels = generator.integers(10, size=rows + 5000)
    shared, models = 2.5 * np.eye(10)[labels] + generator.normal(size=(len(labels), 10)), {}
    for number in range(20):
        logits = 2 * (shared + generator.normal(size=shared.shape) * (1 - number / 25))
        models[f"epoch {number}"] = ShiftData.from_arrays(
            source_val_logits=logits[rows:],
            source_val_labels=labels[rows:],
            target_logits=logits[:rows],
        )
    for count in (2, 5, 20):
        start = process_time()
        found = compare_models(dict(list(models.items())[:count]))
        found = found.with_labels({row: labels[row] for row in found.next_rows(100)})
        print(f"{len(found.table)} models of {rows:,} rows: {process_time() - start:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--timing", action="store_true", help="time 2, 5 and 20 checkpoints")
    args, columns = parser.parse_args(), {}
    for name, sets in (
        {each.name: groups(each) for each in args.folders} | {"digits": fresh()}
    ).items():
        rows = [row for models in sets for row in draws(models, args.draws)]
        columns[name] = 100 * pd.DataFrame(rows).astype(float).mean()
    print(pd.DataFrame(columns).round(1).to_string())
    if args.timing:
        timing()


if __name__ == "__main__":
    main()
