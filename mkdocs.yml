site_name: voc-eval
site_description: Score object detectors by the rules of PASCAL VOC, COCO and other benchmarks.

theme:
  name: material
  font: false  # the default fonts come from the network
  icon:
    logo: material/selection
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
  features:
    - navigation.footer
    - navigation.tabs
    - search.highlight

extra:
  generator: false
  polyfills: [assets/iframe-worker.js]  # the offline plugin would load it from the network
extra_css: [assets/style.css]

hooks: [scripts/reference_pages.py]

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Start:
      - index.md
      - start/install.md
      - start/tutorial.md
  - How-to:
      - Score:
          - how-to/fix-input.md
          - how-to/python.md
          - how-to/ultralytics.md
          - how-to/training.md
          - how-to/reproduce.md
          - how-to/switch.md
          - how-to/convert.md
      - Improve a model:
          - how-to/diagnose.md
          - how-to/show.md
          - how-to/label-errors.md
          - how-to/thresholds.md
          - how-to/curves.md
          - how-to/report.md
      - Compare and publish:
          - how-to/compare.md
          - how-to/rank.md
          - how-to/gate.md
          - how-to/submit.md
          - how-to/host.md
      - Other tasks:
          - how-to/shapes.md
          - how-to/benchmarks.md
          - how-to/segment.md
          - how-to/ranked-list.md
  - Explanation:
      - explanation/map.md
      - explanation/pr-roc.md
      - explanation/significance.md
      - explanation/validation.md
  - Reference:
      - reference/protocols.md
      - reference/presets.md
      - reference/formats.md
      - reference/reading.md
      - reference/outputs.md
      - reference/metric.md
      - reference/commands.md
      - reference/python.md
      - reference/findings.md
      - reference/performance.md
      - reference/glossary.md
