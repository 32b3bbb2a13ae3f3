name: scorescale
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      - -e .[book,lab,test]
