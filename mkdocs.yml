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
      - Getting started: getting-started.md
      - Coming from NumPy: from-numpy.md
      - SciPy and scikit-learn: scipy-and-scikit-learn.md
      - SciPy on the device: scipy.md
      - Laziness and explain: laziness.md
      - Copies, views and at[]: copies-and-views.md
      - Devices and dtypes: devices-and-dtypes.md
      - The GPU: gpu.md
      - On a Mac: mac.md
      - Transforms and lift: transforms.md
      - Special functions: special.md
      - Random numbers: random.md
      - Files: files.md
      - Neighbouring libraries: neighbours.md
      - Scaling out: scaling-out.md
      - Differences from NumPy and MLX: differences.md
      - Limits: limits.md
      - Changelog: changelog.md
  - Measurements:
      - Conformance: conformance.md
      - scikit-learn's estimators: estimators.md
      - Derivatives of SciPy: scipy-derivatives.md
      - Accuracy: accuracy.md
      - Performance: performance.md
      - CPU benchmarks: benchmarks/cpu.md
      - GPU benchmarks: benchmarks/gpu.md
  - Inside:
      - Architecture: architecture.md
      - Routing: routing.md
  - API reference:
      - mlx_array_api: reference.md
      - linalg: reference-linalg.md
      - fft: reference-fft.md
      - special: reference-special.md
      - random: reference-random.md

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
