"""The peers for control. Each takes a task and a seed, and yields (episodes so far, its policy).

Both see inputs scaled from the task's ranges to [-1, 1], and spend one episode on a candidate. The
candidates of a generation meet the same start, as those of rbf_evo do.
"""

import configparser
import tempfile
from functools import partial
from pathlib import Path

import cma
import neat
import numpy as np

HIDDEN = 8


def _scaled(task, policy):
    low, high = np.array(task.inputs, dtype=float).T
    middle, half = (high + low) / 2, (high - low) / 2
    return lambda observation: policy((observation - middle) / half)


def _tanh_network(task, vector):
    d, m = len(task.inputs), task.outputs
    first, shift, second, bias = np.split(np.array(vector), np.cumsum([d * HIDDEN, HIDDEN, HIDDEN * m]))
    first, second = first.reshape(d, HIDDEN), second.reshape(HIDDEN, m)
    return _scaled(task, lambda x: np.tanh(x.dot(first) + shift).dot(second) + bias)


def cma_es(task, seed):
    """pycma's defaults from zero with a step of 0.5. Its answer is the mean of its distribution."""
    rng, episodes = np.random.default_rng(seed), 0
    size = HIDDEN * (len(task.inputs) + 1 + task.outputs) + task.outputs
    strategy = cma.CMAEvolutionStrategy(np.zeros(size), 0.5, {"seed": seed + 1, "verbose": -9})
    while True:
        vectors, start = strategy.ask(), int(rng.integers(2**32))
        strategy.tell(vectors, [-task.episode(_tanh_network(task, vector), start) for vector in vectors])
        episodes += len(vectors)
        yield episodes, _tanh_network(task, strategy.mean)


def _gene(name, mean, spread, rate, power, replace):
    values = {"init_mean": mean, "init_stdev": spread, "mutate_rate": rate, "mutate_power": power}
    values |= {"replace_rate": replace, "min_value": -30, "max_value": 30, "init_type": "gaussian"}
    return {f"{name}_{key}": value for key, value in values.items()}


def _neat_config(task):
    """The values of neat-python's lunar-lander example, whose outputs run from -1 to 1."""
    genome = dict(
        num_inputs=len(task.inputs), num_hidden=0, num_outputs=task.outputs, feed_forward=True,
        initial_connection="partial_direct 0.5",
        compatibility_disjoint_coefficient=1.0, compatibility_weight_coefficient=1.0,
        conn_add_prob=0.15, conn_delete_prob=0.1, node_add_prob=0.15, node_delete_prob=0.1,
        activation_default="clamped", activation_options="clamped", activation_mutate_rate=0.0,
        aggregation_default="sum", aggregation_options="sum", aggregation_mutate_rate=0.0,
        enabled_default=True, enabled_mutate_rate=0.01,
        enabled_rate_to_true_add=0.0, enabled_rate_to_false_add=0.0,
        single_structural_mutation=False, structural_mutation_surer="default",
        **_gene("bias", 0.0, 1.0, 0.8, 0.4, 0.02),
        **_gene("response", 1.0, 0.0, 0.1, 0.01, 0.0),
        **_gene("weight", 0.0, 1.0, 0.8, 0.4, 0.02),
    )  # fmt: skip
    parser = configparser.ConfigParser()
    parser["NEAT"] = {"pop_size": 150, "fitness_criterion": "max", "fitness_threshold": 0}
    parser["NEAT"].update(no_fitness_termination="True", reset_on_extinction="False")
    parser["DefaultGenome"] = genome
    parser["DefaultSpeciesSet"] = {"compatibility_threshold": 3.0}
    parser["DefaultStagnation"] = {"species_fitness_func": "mean", "max_stagnation": 15, "species_elitism": 4}
    parser["DefaultReproduction"] = {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2}
    kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "config")).open("w") as file:
            parser.write(file)
        return neat.Config(*kinds, str(path))


def _neat_network(task, genome, config):
    network = neat.nn.FeedForwardNetwork.create(genome, config)
    return _scaled(task, lambda x: np.array(network.activate(x.tolist())))


def neat_python(task, seed):
    """Its answer is the best genome of the last generation."""
    rng, config, episodes = np.random.default_rng(seed), _neat_config(task), 0
    population = neat.Population(config, seed=seed)

    def judge(judged, start, genomes, config):
        for _, genome in genomes:
            policy = _neat_network(task, genome, config)
            genome.fitness = task.episode(policy, start)
            judged.append((genome.fitness, policy))

    while True:
        judged = []
        population.run(partial(judge, judged, int(rng.integers(2**32))), 1)
        episodes += len(judged)
        yield episodes, max(judged, key=lambda pair: pair[0])[1]


PEERS = {"CMA-ES": cma_es, "neat-python": neat_python}


def final_scores(peer, task, seed):
    """The peer's scores on fresh starts after half its budget, and after all of it."""
    run = PEERS[peer](task, seed)
    return [
        task.score(next(policy for episodes, policy in run if episodes >= share * task.budget))
        for share in (0.5, 1)
    ]
