site_name: tenferro_xp
site_description: An Array API namespace on the GPU that fuses unchanged code into a few kernels

nav:
  - index.md
  - install.md
  - Using it:
      - coming-from-numpy.md
      - deferred.md
      - notebooks.md
      - devices.md
  - With other libraries:
      - recipes.md
      - interoperability.md
      - dask.md
  - Functions:
      - linear-algebra.md
      - sorting-and-counting.md
      - special-and-random.md
      - numerics.md
      - api.md
  - The project:
      - performance.md
      - conformance.md
      - architecture.md

# Under --strict, a page that is missing from the navigation, or a dead anchor, fails the build.
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight:
      noclasses: true
  - toc:
      permalink: true

extra_css: [manual.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_root_full_path: false
            show_source: false
            show_labels: false
            show_attribute_values: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 88
