"""From a CSV file to named clusters: python examples/name_clusters.py [FOLDER]

The survey is simulated, from four kinds of household, so the answer is known.
"""

import csv
import sys
from pathlib import Path

import numpy as np

import fastbin as fb

# The chance that each kind of household does each thing. Anything else has a chance of 0.07.
KINDS = {
    "students": {"cycles": 0.8, "takeaways": 0.85, "gaming": 0.7, "concerts": 0.6, "bus": 0.7},
    "families": {
        "school run": 0.9,
        "drives": 0.9,
        "bulk buying": 0.75,
        "takeaways": 0.4,
        "dog": 0.5,
    },
    "commuters": {"train": 0.9, "gym": 0.7, "eats out": 0.75, "flies": 0.6, "concerts": 0.35},
    "retired": {"gardens": 0.85, "newspaper": 0.8, "library": 0.6, "bus": 0.5, "dog": 0.35},
}
HOMES = ["shared flat", "house", "flat", "bungalow"]


def write_survey(path, n_rows=5000):
    random = np.random.default_rng(7)
    habits = sorted({habit for odds in KINDS.values() for habit in odds})
    with open(path, "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["household", "kind", "home", *habits])
        for row, at in enumerate(random.choice(4, n_rows, p=[0.15, 0.35, 0.3, 0.2])):
            kind = list(KINDS)[at]
            home = HOMES[at] if random.random() < 0.6 else random.choice(HOMES)
            does = random.random(len(habits)) < [KINDS[kind].get(habit, 0.07) for habit in habits]
            skips = random.random(len(habits)) < (0.9 if random.random() < 0.005 else 0.03)
            answers = np.where(skips, "NA", np.where(does, "yes", "no"))
            out.writerow([f"H{row:04}", kind, home, *answers])


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_survey(folder / "households.csv")

    # 1. Read the table. `kind` is the truth, which stays out of the clustering.
    bits = fb.load(folder / "households.csv", id="household", label="kind", nominal=["home"])

    # 2. Let BIC choose the number of clusters. Households that skipped most questions get -1.
    models = [
        fb.cluster.BernoulliMixture(k, n_init=2, random_state=0).fit(bits) for k in range(2, 7)
    ]
    model = min(models, key=lambda model: model.bic(bits))

    # 3. Read what sets each cluster apart, and name it. Here the name is its first two traits.
    found = fb.cluster.profile(bits, model.labels_, top=4)
    print(found)
    names = {each.label: " + ".join(trait.text for trait in each.traits[:2]) for each in found}
    named = [names.get(label) for label in model.labels_]

    # 4. Check the names against the truth, and save them.
    print(f"adjusted Rand index: {fb.cluster.agreement(named, bits.labels, 'adjusted_rand'):.2f}")
    with open(folder / "named_households.csv", "w", newline="") as file:
        csv.writer(file).writerows([("household", "cluster"), *zip(bits.ids, named)])

    # 5. Draw them. This step needs fastbin[plot].
    fb.plot.heatmap(bits, named, max_rows=200).figure.savefig(folder / "heatmap.png", dpi=90)
    fb.plot.profiles(bits, named).figure.savefig(folder / "profiles.png", dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
