"""Graph-based detection (Freire et al. 2016): the densest groups of pages that share editors in a time slot."""

from wikiquake.methods.coedit.method import Coedit

__all__ = ["Coedit"]
