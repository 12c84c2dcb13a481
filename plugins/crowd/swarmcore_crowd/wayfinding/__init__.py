"""Routes by time: round slow zones, jams and people who stand."""
