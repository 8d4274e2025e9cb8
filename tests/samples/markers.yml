name: house
markers:
  - "0:1"  # a corner
  - "2:3"
  - 6:5
other:
  - "4:4"
