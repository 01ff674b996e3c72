"""How models with no options do on real data. Name some groups, or none for all."""

import sys
from importlib import import_module

GROUPS = ("regression", "series", "mixtures", "changepoints", "regimes")

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        import_module(f"defaults_{group}").main()
