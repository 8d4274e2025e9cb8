# The commands of docs/creatures.md.

pliant example creatures -o .
pliant creature fish.csv --frames 48 --construction fish.png -o fish.glb
pliant creature fish.csv --kit dragon --count 24 --seed 3 --frames 48 -o lake.glb
