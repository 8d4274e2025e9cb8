# The commands of docs/characters.md.

pliant example -o .
pliant transfer --source dog.obj --poses gallop.npy --target sauropod.obj --ground -o sauropod.glb
pliant markers --source dog.obj --target sauropod.obj -o found.txt
pliant correspond --source dog.obj --target sauropod.obj --markers found.txt -o found.map
pliant preview found.map --source dog.obj --target sauropod.obj -o found.png
