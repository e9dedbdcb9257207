"""Opening a page, and telling where it has landed."""

import pytest

DESKTOP, PHONE, HEIGHT = 1280, 390, 800

# Whether the target of the address is in view, clear of the header, and highlighted.
LANDED = """() => {
  const target = document.querySelector(":target");
  if (!target) return false;
  const shown = target.matches("section, span")
    ? target.closest("section").querySelector("h1, h2, h3, h4, h5, h6") : target;
  shown.getAnimations().forEach((fade) => fade.finish());
  const { top, left } = shown.getBoundingClientRect();
  const inView = shown.contains(document.elementFromPoint(left + 12, top + 10));
  return inView && getComputedStyle(shown).backgroundColor !== "rgba(0, 0, 0, 0)";
}"""

one_tab = pytest.mark.parametrize("tab", [DESKTOP], indirect=True)
on_a_phone = pytest.mark.parametrize("tab", [PHONE], indirect=True)


def settle(tab):
    tab.wait_for_selector("html.settled", state="attached")


def visit(tab, address):
    tab.goto(address)
    settle(tab)
