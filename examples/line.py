"""A straight line through five points; line.yaml fits it."""

import numpy as np

X = np.array([0.0, 1.0, 2.0, 3.0, 4.0])
Y = np.array([0.9, 3.2, 4.8, 7.1, 9.0])
SIGMA = 0.2


def log_likelihood(slope, offset):
    residuals = (Y - offset - slope * X) / SIGMA
    return -0.5 * residuals @ residuals - len(X) * np.log(SIGMA * np.sqrt(2 * np.pi))
