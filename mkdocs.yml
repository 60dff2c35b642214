site_name: rulekit
site_description: Short rules and score cards from Alzheimer's cohort data, with the evidence that they hold
strict: true
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: readthedocs
  highlightjs: false  # so that the site fetches nothing
extra_css: [style.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_source: false
            show_root_heading: true
            heading_level: 3
            filters: ["!^_"]
nav:
  - index.md
  - Guide:
      - guide/rules.md
      - guide/card.md
      - guide/validate.md
      - guide/clinic.md
      - guide/notebook.md
  - Reference:
      - commands.md
      - settings.md
      - api.md
      - Data: [data.md, tables.md, adni.md, biomarkers.md, synthetic.md]
      - Methods:
          - tasks.md
          - preparation.md
          - association-rules.md
          - sirus.md
          - score.md
          - score-method.md
          - statistics.md
          - explanations.md
      - Output: [report.md, saved-rules.md, clinic.md]
      - Published studies:
          - recipes.md
          - recipes/two-layer.md
          - recipes/tadpole.md
          - recipes/five-stage.md
          - recipes/population-graph.md
      - benchmarks.md
      - architecture.md
