# The commands of docs/states.md.

pliant route data/states/character.json sleep swim     # sleep, sit, stand, jump, swim: one a line
pliant play data/states/character.json swim -o swim.glb
