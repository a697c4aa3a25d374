# Evolving dark energy, w(a) = w0 + wa (1 - a), against DESI DR2 BAO and the compressed CMB.
cosmology: w0wa
data: [desi_dr2_bao, cmb_compressed]
seed: 1
