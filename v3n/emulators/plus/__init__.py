"""V3NPlus: a stack of Gaussian processes, with intervals set by out-of-fold errors."""
