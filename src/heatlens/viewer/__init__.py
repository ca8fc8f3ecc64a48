"""The viewer: a napari plugin to look, inspect, review and teach by eye. It holds no analysis of its own."""
