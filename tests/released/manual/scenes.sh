# The commands of docs/scenes.md.

pliant animate data/lattices/swelling.json -o swelling.glb
