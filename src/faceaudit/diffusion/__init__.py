"""Editing faces with a diffusion model: inversion, attention control, inpainting."""
