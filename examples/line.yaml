# A model with no cosmology, and a likelihood of your own.
data:
  - {name: line, python: "line.py:log_likelihood"}
parameters:
  slope: {uniform: [-10, 10]}
  offset: {normal: [0, 5]}
seed: 1
