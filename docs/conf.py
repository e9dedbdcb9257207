"""Sphinx settings. tools/site.py assembles the sources."""

import ordlib

project, release = "ordlib", ordlib.__version__
html_title = f"{project} {release}"
copyright = "the ordlib developers"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
extensions += ["tools.extension", "tools.api", "tools.search"]
html_theme = "furo"
templates_path = ["templates"]
html_static_path = ["static"]
html_css_files = ["site.css", "paper.css"]
html_js_files = ["dom.js", "folds.js", "sliders.js", "enlarge.js", "drawers.js", "place.js"]
html_js_files += ["address.js", "site.js"]  # the first is written when the site is built
html_show_sourcelink = html_copy_source = html_use_index = html_domain_indices = False
mathjax3_config = {"options": {"menuOptions": {"settings": {"inTabOrder": False}}}}
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 6
nb_execution_mode = "off"
nb_output_stderr = "error"
default_role = "py:obj"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"  # and every return type
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
