"""Join each figure of a page to its caption, its anchor, its sliders and its full size."""

import json
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from tools import anchors, plain
from tools.folds import cell_around


def is_caption(paragraph: nodes.paragraph) -> bool:
    opening = paragraph.children[0] if paragraph.children else None
    return isinstance(opening, nodes.emphasis) and bool(anchors.of_figure(opening.astext()))


def in_words(caption: nodes.paragraph) -> str:
    parts = (
        plain.from_tex(text) if isinstance(text.parent, nodes.math) else text.astext()
        for text in caption.findall(nodes.Text)
    )
    return " ".join("".join(parts).split())


def sliders_of(image: nodes.image) -> dict | None:
    """A moving figure is the last line of its cell, and so the cell's last picture."""
    cell = cell_around(image)
    if cell is None or image is not list(cell.findall(nodes.image))[-1]:
        return None
    return cell["cell_metadata"].get("sliders")


def caption_figures(app: Sphinx, page: nodes.document) -> None:
    images = [image for image in page.findall(nodes.image) if not image.get("alt")]
    captions = list(filter(is_caption, page.findall(nodes.paragraph)))
    if len(images) != len(captions):
        raise ValueError(f"{app.env.docname}: {len(images)} figures, {len(captions)} captions")
    for image, caption in zip(images, captions):
        image["alt"] = in_words(caption)
        figure = nodes.figure("", image.deepcopy(), ids=[anchors.of_figure(image["alt"])])
        if sliders := sliders_of(image):
            controls = f'<div class="sliders" data-sliders="{escape(json.dumps(sliders))}"></div>'
            figure += nodes.raw("", controls, format="html")
        caption.parent.remove(caption)
        figure += nodes.caption("", "", *caption.children)
        image.replace_self(figure)


def link_to_full_size(app: Sphinx, page: nodes.document, name: str) -> None:
    for image in list(page.findall(nodes.image)):
        address = relative_uri(name, f"_images/{app.env.images[image['uri']][1]}")
        link = nodes.reference("", "", image.deepcopy(), refuri=address, internal=True)
        image.replace_self(nodes.inline("", "", link, classes=["enlarge"]))
