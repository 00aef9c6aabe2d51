"""From a problem and a config to a `Search`: what the open settings become, and how a run is concluded."""
