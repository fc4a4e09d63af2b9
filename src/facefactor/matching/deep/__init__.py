"""The default method: SFace's embeddings, with further looks at a face when the first is unsure."""

from facefactor.matching.deep.method import Deep

__all__ = ["Deep"]
