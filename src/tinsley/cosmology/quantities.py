"""The one table of names, labels and units."""

from tinsley.model.keys import Quantity

QUANTITIES = {
    "H0": Quantity("H_0", "km/s/Mpc", "Hubble constant"),
    "Omega_m": Quantity(r"\Omega_\mathrm{m}", "", "matter density, with massive neutrinos"),
    "Omega_k": Quantity(r"\Omega_k", "", "curvature; positive is open"),
    "ombh2": Quantity(r"\Omega_\mathrm{b} h^2", "", "baryon density"),
    "omch2": Quantity(r"\Omega_\mathrm{c} h^2", "", "cold dark matter density"),
    "omnuh2": Quantity(r"\Omega_\nu h^2", "", "density of the massive neutrino"),
    "mnu": Quantity(r"\Sigma m_\nu", "eV", "mass of the one massive neutrino"),
    "Neff": Quantity(r"N_\mathrm{eff}", "", "effective number of neutrino species"),
    "YHe": Quantity(r"Y_\mathrm{He}", "", "helium mass fraction"),
    "w0": Quantity("w_0", "", "dark energy's equation of state today"),
    "wa": Quantity("w_a", "", "its slope: w(a) = w0 + wa (1 − a)"),
    "z_drag": Quantity(r"z_\mathrm{d}", "", "redshift at which the baryons' drag depth is 1"),
    "r_drag": Quantity(r"r_\mathrm{d}", "Mpc", "comoving sound horizon at z_drag"),
    "h_r_drag": Quantity(r"h r_\mathrm{d}", "Mpc", "r_drag × H0 / 100"),
    "z_star": Quantity("z_*", "", "redshift at which the photons' optical depth is 1"),
    "r_star": Quantity("r_*", "Mpc", "comoving sound horizon at z_star"),
    "theta_star": Quantity(r"\theta_*", "rad", "acoustic angle r_star / D_M(z_star)"),
    "R_shift": Quantity("R", "", "shift parameter, at the z* of Hu & Sugiyama"),
    "l_A": Quantity(r"\ell_\mathrm{A}", "", "acoustic scale, at the same z*"),
    "early_excess": Quantity(r"\Delta H^2_*/H^2_*", "", "excess of H² at last scattering"),
    "sigma8": Quantity(r"\sigma_8", "", "rms of the linear matter density in 8 Mpc/h, today"),
    "S8": Quantity("S_8", "", "sigma8 √(Omega_m / 0.3)"),
    "M_B": Quantity("M_B", "mag", "absolute magnitude of calibrated supernovae"),
    "sn_offset": Quantity(r"\mathcal{M}", "mag", "supernovae's magnitude less mu_h"),
    "age": Quantity("t_0", "Gyr", "age of the universe"),
}
