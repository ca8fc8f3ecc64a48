site_name: Heatlens
site_description: Machine learning for quality control with active infrared thermography
use_directory_urls: false  # so that the pages also open from a folder, with no server
exclude_docs: |
  *.py
  __pycache__/

nav:
  - Home: index.md
  - First inspection:
      - Step by step: first-inspection.md
      - Results: results.md
      - The viewer: viewer.md
  - How to record: recording.md
  - Formats: formats.md
  - Detection:
      - How it works, and where it fails: detection.md
      - The simulator: simulator.md
  - Teaching:
      - Tables, scores and models: teaching.md
      - Recordings: teaching-recordings.md
      - Images: images.md
  - Choosing a method:
      - Which one, with examples: choosing.md
      - The catalogue: methods.md
      - Neural networks: networks.md
      - The classic study: classic-study.md
  - Production:
      - Procedures and batches: production.md
      - Probability of detection: pod.md
      - Stitching: stitch.md
  - Python:
      - Use, and the maps: python.md
      - Reference: reference.md
  - Benchmarks: benchmarks.md
  - Architecture: architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the reader's own fonts; nothing is fetched from another host
  icon:
    logo: material/thermometer
  palette:
    primary: blue grey
    accent: deep orange
  features: [content.code.copy, navigation.expand, navigation.footer]
extra_css: [manual.css]
extra:
  generator: false

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            extensions: [docs/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            show_bases: false
            show_attribute_values: false
            show_labels: false
            show_root_heading: true
            show_source: false
