# `make docs` gathers the pages here first, so that links are the same as in the repository.
site_name: facefactor
docs_dir: build/pages
site_dir: build/site
strict: true
use_directory_urls: false
validation:
  links: {anchors: warn, unrecognized_links: warn}
  nav: {omitted_files: warn}
theme:
  name: readthedocs
  highlightjs: false # It would load from another host.
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_if_no_docstring: true
            filters: ["!^_"]
            show_source: false
            show_bases: false
nav:
  - README.md
  - docs/installing.md
  - Guides:
      - docs/guide-roster.md
      - docs/guide-archive.md
      - docs/guide-study.md
  - Recognising faces:
      - docs/gallery.md
      - docs/deep.md
      - docs/recogniser.md
      - docs/photos.md
      - docs/detection.md
      - docs/video.md
      - docs/collections.md
      - docs/page.md
      - docs/server.md
      - docs/deployment.md
      - docs/migrating.md
      - docs/responsible-use.md
  - Research:
      - docs/estimators.md
      - docs/subspace.md
      - docs/multiview-learning.md
      - docs/evaluation.md
      - docs/maths.md
      - docs/reproduction.md
  - Reference:
      - docs/api.md
      - docs/accuracy.md
      - docs/deciding.md
      - docs/scale-out.md
      - docs/benchmarks.md
      - docs/architecture.md
      - CHANGELOG.md
