"""A file for each library that encoders come from. Each describes a model by name, and builds its towers."""
