format: jb-book
root: index
parts:
  - caption: The dissertation, reproduced
    chapters:
      - file: data
      - file: ablation
      - file: augmentation
      - file: ocean
      - file: ice_sheet
      - file: real_ensembles
      - file: readings
  - caption: Beyond it
    chapters:
      - file: plus
  - caption: Manual
    chapters:
      - file: docs/commands
      - file: docs/files
      - file: docs/python
      - file: docs/methods
      - file: docs/accuracy
      - file: docs/book
      - file: docs/development
      - file: references
