# The commands of docs/faces.md.

pliant example heads -o .
pliant preview capture.obj capture-open.obj --azimuth 50 --elevation 0 --size 280 -o capture.png
pliant correspond --source capture.obj --target head.obj --markers capture-markers.txt -o capture.map
pliant preview capture.map --source capture.obj --target head.obj --azimuth 30 --elevation 0 --size 280 -o pairing.png
pliant transfer --source capture.obj --poses capture-open.obj --target head.obj --map capture.map \
  --blendshapes -o "head-{shape}.obj"
pliant preview head.obj head-capture-open.obj --azimuth 50 --elevation 0 --size 280 -o shape.png
pliant transfer --source capture.obj --poses capture-open.obj --target head.obj --map capture.map \
  --handles neck.txt --rigidity 0 -o no-rigidity.obj
pliant transfer --source capture.obj --poses capture-open.obj --target head.obj --map capture.map \
  --handles neck.txt -o default-rigidity.obj
pliant preview head.obj no-rigidity.obj default-rigidity.obj --azimuth 50 --elevation 0 -o whole-head.png
pliant correspond --source head.obj --target wolf.obj --markers wolf-markers.txt -o wolf.map
pliant transfer --source head.obj --poses head-sneer.obj --target wolf.obj --map wolf.map -o soft-snout.obj
pliant transfer --source head.obj --poses head-sneer.obj --target wolf.obj --map wolf.map \
  --rigidity snout.txt -o rigid-snout.obj
pliant preview wolf.obj soft-snout.obj rigid-snout.obj --azimuth 50 --elevation 10 -o snout.png
pliant transfer --source head.obj --poses head.obj --target head.obj --handles pin.txt -o pin-alone.obj
pliant transfer --source head.obj --poses head.obj --target head.obj --handles pin.txt \
  --rigidity cheek.txt -o pin-with-rigidity.obj
pliant preview head.obj pin-alone.obj pin-with-rigidity.obj --azimuth 0 --elevation 0 -o pin.png
