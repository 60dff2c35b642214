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
            merge_init_into_class: true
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
      - cohorts.md
      - data.md
      - synthetic.md
      - tasks.md
      - methods.md
      - score.md
      - statistics.md
      - explanations.md
      - saved-rules.md
      - recipes.md
      - benchmarks.md
      - architecture.md
