# The commands of docs/previews.md.

pliant example -o .
pliant preview gallop.npy --mesh dog.obj --azimuth 65 --size 480 -o dog.gif
