title: Emulating fields with V3N
author: The v3n developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [previous, .jupyter]
execute:
  execute_notebooks: "off"  # papermill has run them
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
bibtex_bibfiles: [references.bib]
html:
  home_page_in_navbar: true
launch_buttons:
  thebe: false
sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx-mathjax-offline, v3n.books.sphinx]
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: literal
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
