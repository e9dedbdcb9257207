"""An IPython extension that follows each moving figure with all of its frames, for the site."""

import base64
from itertools import product
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordlib.plots.moving import Sliders

FRAMES = "application/vnd.ordlib.frames+json"
PNG_SIZE = slice(16, 24)  # the bytes that hold its width and height


def every_frame(sliders: "Sliders") -> dict[str, Any]:
    """The controls, and an image for each choice of their stops. The last slider runs fastest."""
    values = {name: list(stops.values()) for name, stops in sliders.stops.items()}
    images = [sliders.frame(dict(zip(values, choice))) for choice in product(*values.values())]
    if len({image[PNG_SIZE] for image in images}) > 1:
        raise ValueError("The frames of a figure differ in size, so the page would jump.")
    controls = [
        {"name": name, "labels": list(stops), "start": values[name].index(sliders.start[name])}
        for name, stops in sliders.stops.items()
    ]
    return {"controls": controls, "frames": [base64.b64encode(png).decode() for png in images]}


def show(sliders: "Sliders") -> None:
    from IPython.display import display

    sliders._ipython_display_()
    display({FRAMES: every_frame(sliders)}, raw=True)


def load_ipython_extension(shell: Any) -> None:
    # By name, so that the notebook is still the first to import ordlib.
    formatter = shell.display_formatter.ipython_display_formatter
    formatter.for_type_by_name("ordlib.plots.moving", "Sliders", show)
