format: jb-book
root: index
chapters:
  - file: runs
  - file: methods
  - file: parameters
