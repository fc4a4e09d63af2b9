from .dataset import Dataset as Dataset
from .dataset import load_images as load_images
from .orl import fetch_orl as fetch_orl
from .synthetic import make_faces as make_faces
