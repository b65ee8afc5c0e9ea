"""Goals with elementary functions in them."""

from derive.prove.analysis.relaxation import function_facts
from derive.prove.analysis.strategy import prove_analytic

__all__ = ["function_facts", "prove_analytic"]
