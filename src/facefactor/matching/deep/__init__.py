"""The default method: SFace's embeddings, with further looks at a face when the first is unsure."""

from facefactor.matching.deep.chance import pair_chance
from facefactor.matching.deep.matcher import DeepMatcher
from facefactor.matching.deep.method import Deep

__all__ = ["Deep", "DeepMatcher", "pair_chance"]
