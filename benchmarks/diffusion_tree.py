"""The cost of moving one subtree, as the tree grows larger and as it grows deeper."""

import time

import numpy as np
from harness import race, report

from bayesnp.trees import DiffusionTreePrior
from bayesnp.trees.branching import tabulate
from bayesnp.trees.gibbs import make_scratch, move_subtrees
from bayesnp.trees.messages import upward
from bayesnp.trees.prune_regraft import unpack
from bayesnp.trees.sampler import Rows

N_COLUMNS, N_MOVES, N_PASSES, NOISE = 10, 5000, 20, 0.05
SHAPES = {"Bushy": (0.5, 1.0), "Dirichlet": (0.0, 0.0), "Comb-like": (0.7, -1.4)}


def measure(shape: str, n: int) -> dict[str, str]:
    """Start from the tree that made the data, which is a draw from its posterior."""
    rng, branching = np.random.default_rng(0), (*SHAPES[shape], 2.0)
    tree = DiffusionTreePrior(*branching).sample(n, rng)
    X = tree.diffuse(N_COLUMNS, rng)[:n] + NOISE * rng.normal(size=(n, N_COLUMNS))
    editable = unpack(tree.parent, tree.clock, X, 1.0, NOISE)
    rest = tabulate(n, *branching), Rows.of(X).neighbours, make_scratch(*X.shape)
    heights = np.exp(-tree.clock)

    def passes() -> None:
        for _ in range(N_PASSES):
            upward(tree.parent, heights, X, NOISE)

    (moving, n_visited), (passing, _) = race(
        lambda: move_subtrees(rng, *editable, *rest, N_MOVES),
        passes,
        clock=time.process_time,
    )
    move, whole = moving / N_MOVES, passing / N_PASSES
    return {
        "Tree": shape,
        "Leaves": f"{n:,}",
        "Mean depth": f"{tree.sizes[n:].sum() / n:.0f}",
        "Nodes visited": f"{n_visited / N_MOVES:.0f}",
        "One move (µs)": f"{1e6 * move:.1f}",
        "Per node (ns)": f"{1e9 * moving / n_visited:.0f}",
        "A whole pass (µs)": f"{1e6 * whole:,.0f}",
        "Ratio": f"{whole / move:.1f}×",
    }


def main() -> None:
    cases = [("Dirichlet", n) for n in (200, 2000, 20_000)]
    cases += [("Bushy", 2000), ("Comb-like", 2000)]
    report("diffusion_tree", [measure(*case) for case in cases])


if __name__ == "__main__":
    main()
