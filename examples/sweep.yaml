models: [lcdm, wcdm, w0wa]
combinations:
  BAO: [desi_dr2_bao]
  BAO + BBN: [desi_dr2_bao, bbn]
  BAO + CMB: [desi_dr2_bao, cmb_compressed]
  BAO + CMB + Pantheon+: [desi_dr2_bao, cmb_compressed, pantheon_plus]
  BAO + CMB + Union3: [desi_dr2_bao, cmb_compressed, union3]
  BAO + CMB + Dovekie: [desi_dr2_bao, cmb_compressed, des_dovekie]
show: [Omega_m, H0, w0, wa]
seed: 1
