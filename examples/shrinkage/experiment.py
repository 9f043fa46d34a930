"""Fits three predictors for each seed, and writes their errors on the registered test points."""

import csv
import tomllib
from pathlib import Path

import numpy as np

FEATURES, SAMPLES, NOISE, PENALTY = 20, 25, 2.0, 4.0


def draw(random: np.random.RandomState, truth: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    x = random.standard_normal((size, FEATURES))
    return x, x @ truth + NOISE * random.standard_normal(size)


def main() -> None:
    seeds = tomllib.loads(Path("plan.toml").read_text())["seeds"]
    items = Path("items.csv").read_text().split()[1:]
    world = np.random.RandomState(0)
    truth = world.standard_normal(FEATURES)
    test_x, test_y = draw(world, truth, len(items))

    with Path("errors.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["seed", "condition", "item_id", "squared_error"])
        for seed in seeds:
            x, y = draw(np.random.RandomState(seed), truth, SAMPLES)
            predictions = {
                "ridge": test_x @ np.linalg.solve(x.T @ x + PENALTY * np.eye(FEATURES), x.T @ y),
                "least_squares": test_x @ np.linalg.lstsq(x, y)[0],
                "mean_only": y.mean(),
            }
            for condition, prediction in predictions.items():
                for item, error in zip(items, (prediction - test_y) ** 2, strict=True):
                    table.writerow([seed, condition, item, f"{error:.6f}"])


if __name__ == "__main__":
    main()
