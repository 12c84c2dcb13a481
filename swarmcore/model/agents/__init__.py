"""What an agent is and holds in its turn: its actions, `me` and its neighbours."""
