# Needs the extra 'camb'. It takes about a hundred calls of CAMB, and a few minutes on one core.
cosmology: lcdm
data: [planck_plik_lite, planck_low_ell]
seed: 1
