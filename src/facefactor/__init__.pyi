from .errors import FaceFactorError as FaceFactorError
from .estimators.neighbors import NearestNeighbor as NearestNeighbor
from .estimators.two_dimensional import PCA2D as PCA2D
from .estimators.two_dimensional import FactorAnalysis2D as FactorAnalysis2D
from .images.face import Face as Face
from .linalg.index import Index as Index
from .linalg.rotation import rotate as rotate
from .recognition.gallery import Gallery as Gallery
