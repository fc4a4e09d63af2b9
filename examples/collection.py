"""Scan a folder, name the person who is seen most, and list their photos.

python examples/collection.py photos/
"""

import sys

from facefactor import Gallery

with Gallery() as gallery:
    collection = gallery.collection
    scan = collection.scan(*sys.argv[1:])
    print(f"{scan.faces} faces in {scan.read} files")

    for group in collection.groups()[:1]:
        collection.enroll("The most seen", group.ids)
        for face in collection.find("The most seen"):
            print(face.path, face.box)
