"""Figures, drawn once as SVG and rasterised from that."""
