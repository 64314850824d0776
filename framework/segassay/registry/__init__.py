"""Finding plugins, binding their parameters and fingerprinting their source."""
