"""The two stand-in simulators. Remake their ensembles with `make data`."""
