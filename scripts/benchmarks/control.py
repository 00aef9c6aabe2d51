"""Control tasks: the episodes that it takes to reach the better peer's final score."""

import time
from itertools import product

import numpy as np
from control_peers import PEERS, final_scores
from control_tasks import TASKS
from tables import markdown

import rbf_evo

SEEDS = range(10)
LOOKS = [0.0625, 0.125, 0.1875, 0.25, 0.375, 0.5, 0.75, 1]  # As shares of the peers' budget.
MISSED = 2.0  # The share that is booked for a run that never gets there.


def peer_run(name, peer, seed):
    return final_scores(peer, TASKS[name], seed)


def score(task, network):
    return task.score(lambda observation: network.predict(observation[None]).ravel())


def own_run(name, goal, seed):
    """The share of the budget at the first look that meets the goal, and the engine's share of the time."""
    task, looks, reached = TASKS[name], list(LOOKS), MISSED
    episodes = in_cost = in_looks = 0

    def cost(network, *, rng):
        nonlocal episodes, in_cost
        start = time.process_time()
        total = task.episode(lambda row: network.predict(row[None]).ravel(), int(rng.integers(2**32)))
        episodes, in_cost = episodes + 1, in_cost + time.process_time() - start
        return -total

    def look(generation):
        nonlocal reached, in_looks
        start = time.process_time()
        if episodes >= looks[0] * task.budget:
            while looks and episodes >= looks[0] * task.budget:
                looks.pop(0)
            reached = episodes / task.budget if score(task, generation.best) >= goal else MISSED
        in_looks += time.process_time() - start
        return reached < MISSED or not looks

    objective = rbf_evo.Objective(cost, task.inputs, task.outputs)
    rbf_evo.evolve(objective, seed=seed, evaluations=1)  # Loads the kernels.
    episodes, in_cost, start = 0, 0, time.process_time()
    rbf_evo.evolve(objective, seed=seed, generations=10**6, callbacks=[look])
    return reached, 1 - in_cost / (time.process_time() - start - in_looks)


def table(peers, own):
    """`peers[task][peer]` has each seed's two scores, and `own[task]` each seed's two shares."""
    rows, means = [], []
    for name, task in TASKS.items():
        shares, engine = np.array(own[name]).T
        means.append(np.exp(np.log(shares).mean()))
        medians = [np.median(peers[name][peer], axis=0) for peer in PEERS]
        rows.append(
            [name, f"{task.budget:,}", *(f"{half:.0f}, {whole:.0f}" for half, whole in medians)]
            + [f"{means[-1]:.2f}", f"{np.sum(shares < MISSED)} of {len(shares)}", f"{engine.mean():.0%}"]
        )
    rows.append(["geometric mean", None, None, None, f"{np.exp(np.log(means).mean()):.2f}", None, None])
    header = ["task", "budget", *PEERS, "rbf_evo's share of the budget", "seeds that get there"]
    return markdown([*header, "engine's time"], rows)


def goal_of(scores):
    return max(np.median(runs, axis=0)[1] for runs in scores.values())


def measure(options):
    def runs(function, name, argument):
        return options.map(function, *zip(*product([name], [argument], SEEDS), strict=True))

    peers = {name: {peer: runs(peer_run, name, peer) for peer in PEERS} for name in TASKS}
    return {"control": table(peers, {name: runs(own_run, name, goal_of(peers[name])) for name in TASKS})}
