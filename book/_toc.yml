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
      - file: primer
      - file: plus
  - caption: Putting an emulator to work
    chapters:
      - file: calibration
      - file: projection
      - file: explorer
      - file: next_runs
  - caption: Manual
    chapters:
      - file: docs/commands
      - file: docs/files
      - file: docs/python
      - file: docs/analysis
      - file: docs/large
      - file: docs/methods
      - file: docs/accuracy
      - file: docs/speed
      - file: docs/book
      - file: docs/api
      - file: docs/architecture
      - file: docs/development
  - caption: About
    chapters:
      - file: status
      - file: references
