site_name: mlx_array_api
site_description: The Python array API standard on lazy MLX arrays

theme:
  name: material
  font: false # the manual loads nothing from other sites
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

nav:
  - Overview: index.md
  - Guide:
      - getting-started.md
      - from-numpy.md
      - scipy.md
      - laziness.md
      - copies-and-views.md
      - devices-and-dtypes.md
      - gpu.md
      - mac.md
      - transforms.md
      - special.md
      - random.md
      - files.md
      - neighbours.md
      - limits.md
      - changelog.md
  - Measurements:
      - performance.md
      - conformance.md
      - accuracy.md
  - Inside:
      - architecture.md
      - routing.md
  - API reference: reference.md

# `mkdocs build --strict` turns each of these warnings into a failure.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            members_order: alphabetical
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
