"""What a model's own code can reach outside its simulation: globals, classes and closures."""
