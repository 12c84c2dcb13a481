"""Agent-based simulation with worlds as plugins and one result for one seed."""
