"""Self-organised compact encoding (Boshy and Ruppin 2003, section 3)."""

from neurula.encodings.soce.encoding import SOCE

__all__ = ["SOCE"]
