"""The columns that only the walker uses."""

import swarmcore as sc


class WalkerVariables(sc.State, added=["rank_offset", "held_up", "doubt"], inner=True):
    rank_offset: float = sc.visible(0.0)  # added to `remaining`; the lower sum has priority
    held_up: float = sc.visible(0.0)  # s for which it has got nowhere
    doubt: float = 0.0  # s; it grows when a detour turns it round, and runs down with time
