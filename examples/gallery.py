"""Enrol people from one photo each, identify new photos, and remove someone for good."""

from pathlib import Path
from tempfile import TemporaryDirectory

from facefactor import Gallery
from facefactor.datasets import make_faces

images, _ = make_faces(n_people=21, n_photos=2, light=0.5, pose=0.5)
first, second = images[0::2], images[1::2]

with TemporaryDirectory() as folder:
    # These faces are drawn, so the method that needs no weights will do.
    gallery = Gallery(Path(folder, "people.db"), cropped=True, method="multiview")
    for number in range(20):
        gallery.enroll(f"person {number}", first[number])

    for who, photo in [("person 3", second[3]), ("a stranger", second[20])]:
        [answer] = gallery.identify(photo)
        print(f"A new photo of {who}: {answer.name or answer.status}")

    gallery.remove("person 3")
    print("After removing person 3:", gallery.identify(second[3])[0].status)
    gallery.close()
