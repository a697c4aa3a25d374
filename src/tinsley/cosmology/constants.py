"""Physical constants (CODATA 2018) and what follows from the CMB's temperature."""

import math

SPEED_OF_LIGHT = 299_792.458  # km/s
MEGAPARSEC = 3.085677581e19  # km
GIGAYEAR = 365.25 * 86_400 * 1e9  # s
T_CMB = 2.7255  # K; Fixsen (2009)
STANDARD_NEFF = 3.044

_GRAVITY = 6.67430e-11  # m³/kg/s²
_STEFAN_BOLTZMANN = 5.670374419e-8  # W/m²/K⁴
_BOLTZMANN = 8.617333262e-5  # eV/K
_CRITICAL_DENSITY = 3 * (100 / MEGAPARSEC) ** 2 / (8 * math.pi * _GRAVITY)  # kg/m³ for h = 1

PHOTON_DENSITY = 4 * _STEFAN_BOLTZMANN * T_CMB**4 / (1e3 * SPEED_OF_LIGHT) ** 3 / _CRITICAL_DENSITY
"""Ω_γ h²."""
MASSLESS_NEUTRINO_DENSITY = 7 / 8 * (4 / 11) ** (4 / 3) * PHOTON_DENSITY
"""Ω h² for each unit of N_eff."""
NEUTRINO_TEMPERATURE = (4 / 11) ** (1 / 3) * T_CMB * _BOLTZMANN
"""In eV, today, had decoupling been instantaneous."""
