"""Checked evidence as a proof to read.

Where a short calculation settles a goal, it is printed, and the kernel's algebra confirms each of its lines.
Otherwise the steps of the certificate are told one by one.
"""
