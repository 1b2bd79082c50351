name: v3n
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  # conda-forge's TensorFlow is too old, so the packages come from pip.
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
