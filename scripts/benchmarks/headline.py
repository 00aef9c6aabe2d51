"""The README's figures, taken from the tables of docs/benchmarks.md."""

import re


def block(name):
    return re.compile(f"(<!-- {name} -->)(.*?)(<!-- end -->)", re.DOTALL)


def with_block(text, name, content):
    return block(name).sub(lambda found: f"{found[1]}\n{content}\n{found[3]}", text)


def write_headline(page, readme):
    def cell(table, start, column):
        """From the row whose first cells are `start`."""
        lines = block(table).search(page.read_text(encoding="utf-8"))[2].strip().splitlines()
        header, *rows = ([it.strip() for it in line.split("|")[1:-1]] for line in lines)
        return next(row for row in rows if row[: len(start)] == start)[header.index(column)]

    def boosted(column):
        return cell("catboost", ["default"], column)

    def numeric(task, peer):
        return cell("scores", [f"{task}, against {peer}"], "measured")

    def small(peer):
        return cell("designs", [peer], "score")

    time = boosted("share of CatBoost's time")
    episodes = cell("control", ["geometric mean"], "rbf_evo's share of the budget")
    rows = [
        "| Problems | Peer | Result |",
        "|---|---|---|",
        f"| 17 tables with text and gaps | CatBoost | a score of {boosted('score')} "
        f"(the worst table {boosted('worst table')}), in {time} of its time |",
        f"| 11 numeric regression sets | scikit-learn's boosting | {numeric('regression', 'boosting')} |",
        f"| 12 numeric classification sets | a tuned SVC | {numeric('classification', 'svm')} |",
        f"| 20 small designs | scikit-learn's GP | {small('GP')} |",
        f"| 5 differential equations, not developed on | a tanh network under Levenberg-Marquardt | "
        f"{cell('equations', ['**geometric mean, others**'], 'ratio')} of its error, unclipped |",
        f"| 5 control tasks | CMA-ES or NEAT | their final score in {episodes} of their episodes |",
    ]
    readme.write_text(with_block(readme.read_text(encoding="utf-8"), "headline", "\n".join(rows)), "utf-8")
