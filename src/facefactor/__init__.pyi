from .errors import FaceFactorError as FaceFactorError
