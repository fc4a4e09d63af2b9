from .errors import FaceFactorError as FaceFactorError
from .estimators.kernel_fisher import KernelFisher as KernelFisher
from .estimators.kernel_pca import KernelPCA as KernelPCA
from .estimators.laplacianfaces import Laplacianfaces as Laplacianfaces
from .estimators.lda import LDA as LDA
from .estimators.lda import LDA2D as LDA2D
from .estimators.multiview.clustering import (
    MultiviewSpectralClustering as MultiviewSpectralClustering,
)
from .estimators.multiview.co_training import CoTraining as CoTraining
from .estimators.multiview.fusion import FeatureFusion as FeatureFusion
from .estimators.multiview.fusion import ScoreFusion as ScoreFusion
from .estimators.multiview.proximal_svm import MultiviewProximalSVM as MultiviewProximalSVM
from .estimators.multiview.shared_space import MultiviewCCA as MultiviewCCA
from .estimators.multiview.shared_space import MultiviewLDA as MultiviewLDA
from .estimators.multiview.translation import ViewTranslator as ViewTranslator
from .estimators.neighbors import NearestNeighbor as NearestNeighbor
from .estimators.pca import PCA as PCA
from .estimators.preprocessing import LightingNormalizer as LightingNormalizer
from .estimators.preprocessing import ProjectionCombined as ProjectionCombined
from .estimators.preprocessing import Registration as Registration
from .estimators.preprocessing import SVDPerturbation as SVDPerturbation
from .estimators.robust_pca import RobustPCA as RobustPCA
from .estimators.two_dimensional import PCA2D as PCA2D
from .estimators.two_dimensional import FactorAnalysis2D as FactorAnalysis2D
from .images.face import Face as Face
from .linalg.index import Index as Index
from .linalg.rotation import rotate as rotate
from .matching.embedding import Embedding as Embedding
from .recognition.gallery import Gallery as Gallery
