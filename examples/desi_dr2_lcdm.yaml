# The same data as desi_dr2.yaml, with a cosmological constant.
cosmology: lcdm
data: [desi_dr2_bao, cmb_compressed]
seed: 1
