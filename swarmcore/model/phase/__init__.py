"""One phase: who acts, their turns, and the commit of what they ask for."""
