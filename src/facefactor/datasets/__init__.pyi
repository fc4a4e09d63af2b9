from .synthetic import make_faces as make_faces
