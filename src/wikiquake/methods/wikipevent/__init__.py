"""The five methods of Tran et al., "WikipEvent". They are retrospective: each takes a whole period.

docs/reference.md maps the paper's definitions to these modules.
"""

from wikiquake.methods.wikipevent.coburst import CoburstAncestor, CoburstEntity, CoburstPmi, CoburstText
from wikiquake.methods.wikipevent.coreference import Coreference
from wikiquake.methods.wikipevent.method import Retrospective

__all__ = ["CoburstAncestor", "CoburstEntity", "CoburstPmi", "CoburstText", "Coreference", "Retrospective"]
