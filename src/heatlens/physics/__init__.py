"""Materials, closed-form solutions for a slab, and a 3-D model of a heated plate.

Import the module you need: this one loads nothing, so that looking up a material stays instant.
"""
