"""Findings: the causes of hot GPUs, from their resistances and the plates' genealogy. Start at `stage.py`.

A *group* is a set of plates that could share a cause, and its *shift* is how much hotter it is than the rest. A *rival*
is another group that explains the same heat. A *cohort* is all results of one part and GPU model at similar power.
"""
