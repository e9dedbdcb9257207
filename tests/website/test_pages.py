"""Every page can be read, and every link lands."""

import re
from collections import defaultdict
from html import unescape
from urllib.parse import urljoin

from playwright.sync_api import expect

import ordlib
from tests.website.reading import DESKTOP, HEIGHT, LANDED, PHONE, one_tab, settle, visit
from tests.website.sample import CLAIM, SAMPLE
from tools.release import commit

# What is wrong with the page, with every fold open.
FAULTS = r"""async () => {
  const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)];
  const faults = [];
  const fault = (what, box) => faults.push(`${what}: ${(box.alt ?? box.textContent).slice(0, 70)}`);
  for (const fold of all("details:not([open])")) {
    const toggled = new Promise((done) => fold.addEventListener("toggle", done));
    fold.open = true;
    await toggled;
  }
  const article = document.querySelector("article").getBoundingClientRect();
  for (const box of all("*:not(mjx-container *, pre *, .headerlink)")) {
    const scrolls = getComputedStyle(box).overflowX !== "visible";
    if (scrolls && box.scrollWidth > box.clientWidth + 1) {
      if (!getComputedStyle(box, "::before").content.includes("Scroll")) fault("no sign", box);
      if (box.matches(".table-wrapper, :has(> .check)")) fault("does not wrap", box);
    }
    const { left, right, width } = box.getBoundingClientRect();
    const frame = box.parentElement.closest(".scrolls");
    const outside = left < article.left - 8 || (right > article.right + 8 && !frame);
    if (width && outside) fault("clipped", box);
  }
  if (innerWidth > 1000 && !location.href.includes("sample")) {
    all(".stacked").forEach((box) => fault("a table is stacked on a desktop", box));
  }
  for (const box of all(".formula.scrolls")) {
    if (innerWidth > 1000 && !location.href.includes("sample")) fault("too wide", box);
    if (box.closest("[id^=eq-]")) fault("an equation is cut", box);
  }
  for (const name of all("td code span.pre, td a[href*='#'], .check a")) {
    const range = new Range();
    range.selectNodeContents(name);
    const lines = new Set([...range.getClientRects()].map((line) => Math.round(line.bottom)));
    if (/^\S{1,24}$/.test(name.textContent) && !name.children.length && lines.size > 1) {
      fault("broken name", name);
    }
  }
  for (const cell of all(".cell_output td")) {
    if (parseFloat(getComputedStyle(cell).paddingLeft) < 4) fault("cramped", cell);
  }
  for (const image of all("img")) {
    const caption = image.closest(".cell_output") ? /^Figure (\d+|[A-Z])\.\d+\. [^\\$]*$/ : / /;
    if (!caption.test(image.alt)) fault("no description", image);
    if (!image.naturalWidth || image.closest("a")?.href !== image.src) fault("no full size", image);
  }
  for (const glyph of all("mjx-c")) {
    const wraps = getComputedStyle(glyph).whiteSpace === "normal";
    if (wraps) fault("a glyph may wrap, and lose its end", glyph.closest("mjx-container"));
  }
  all("mjx-container[tabindex='0']").forEach((box) => fault("a Tab stop", box));
  all("mjx-merror, mjx-mtext[style*=red]").forEach((box) => fault("MathJax error", box));
  all(".math:not(:has(mjx-container))").forEach((box) => fault("not typeset", box));
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, .math, .claim, .output").forEach((box) => box.remove());
  const tex = prose.textContent.match(/\\[a-zA-Z([].{0,30}|\$\$.{0,30}/g) ?? [];
  return [...faults, ...tex.map((text) => `raw TeX: ${text}`)];
}"""

# The browser would paint a frame before each event of its own, which takes six times as long.
MISSED = f"""(addresses) => {{
  const missed = [];
  history.replaceState(null, "", "#");
  for (const address of addresses) {{
    location.replace(address);
    dispatchEvent(new HashChangeEvent("hashchange"));
    const hasMoved = decodeURI(location.hash) === address;
    if (!(hasMoved && ({LANDED})())) missed.push(address + " does not land");
  }}
  return missed;
}}"""


def linked_anchors(pages):
    """For each page, the anchors in it that any page links to."""
    anchors = defaultdict(set)
    for page in pages:
        for file, anchor in re.findall(r'<a [^>]*href="([^"#]*)(#[^"]+)"', page.read_text("utf-8")):
            if anchor != "#furo-main-content":  # the theme's link for keyboards
                anchors[urljoin(page.as_uri(), file)].add(unescape(anchor))
    return anchors


@one_tab
def test_every_page_is_readable_and_every_link_lands(tab, built):
    pages = [page for page in sorted(built.rglob("*.html")) if "_static" not in page.parts]
    anchors = linked_anchors(pages)
    assert "#B9-barrier" in anchors[(built / "notebooks" / "05_odds_vs_immediate.html").as_uri()]
    faults, widths = [], [DESKTOP, PHONE]
    for page in pages:
        visit(tab, page.as_uri())
        assert not tab.locator("details[open], .tag_answer:not(details *)").count(), page.name
        for width in widths:  # resizing is quicker than typesetting the page again
            tab.set_viewport_size({"width": width, "height": HEIGHT})
            tab.evaluate("new Promise(requestAnimationFrame)")
            found = tab.evaluate(FAULTS) + tab.evaluate(MISSED, sorted(anchors[page.as_uri()]))
            faults += [f"{page.name} at {width}: {fault}" for fault in found]
        widths.reverse()
    assert not faults, "\n".join(faults[:40])


def test_links_from_other_pages_land_after_typesetting(tab, built):
    visit(tab, f"{(built / 'record.html').as_uri()}#B9-barrier")
    assert tab.evaluate(LANDED)
    with tab.expect_navigation(url="**/05_odds_vs_immediate.html#B9-barrier"):
        tab.click("#B9-barrier a")
    settle(tab)
    assert tab.evaluate(LANDED)
    with tab.expect_navigation(url="**/00_overview.html#Errata"):
        tab.locator(".sidebar-tree").get_by_text("Errata").dispatch_event("click")
    settle(tab)
    assert tab.evaluate(LANDED)


def test_a_formula_in_a_sentence_shows_all_its_primes(tab, built):
    visit(tab, (built / SAMPLE).as_uri())
    formulas = tab.locator("p", has_text="has two primes").locator("mjx-container").all()
    shown = [formula.screenshot() for formula in formulas]
    tab.add_style_tag(content="mjx-math { white-space: nowrap !important }")  # as MathJax has it
    assert len(shown) == 2
    assert shown == [formula.screenshot() for formula in formulas]


def test_answers_are_folded_and_open(tab, built):
    visit(tab, (built / SAMPLE).as_uri())
    answer, check = tab.locator("details strong"), tab.locator("#sample-folded")
    for folded in (answer, check, tab.locator(".cell_input")):
        expect(folded).to_be_hidden()
    tab.get_by_text("Answer", exact=True).click()
    expect(answer).to_be_visible()
    expect(check).to_be_hidden()
    tab.get_by_role("link", name="the check", exact=True).click()
    tab.wait_for_function(LANDED)
    assert check.locator(".claim").text_content() == CLAIM

    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    check.get_by_role("button").click()
    expect(check.get_by_role("button")).to_have_text("copied")
    assert tab.evaluate("navigator.clipboard.readText()") == f"{SAMPLE}#sample-folded"
    expect(check.get_by_role("button")).to_have_text("copy link")

    visit(tab, (built / "record.html").as_uri())
    assert tab.locator("#sample-folded .claim > :last-child").text_content() == CLAIM
    with tab.expect_navigation(url="**/99_sample.html#*"):
        tab.click("#sample-folded a")
    settle(tab)
    assert tab.evaluate(LANDED)


@one_tab
def test_a_notebook_downloads_unaltered(tab, built, notebooks):
    visit(tab, (built / SAMPLE).as_uri())
    with tab.expect_download() as download:
        tab.get_by_text("Download this notebook").click()
    assert download.value.suggested_filename == notebooks[-1].name
    assert download.value.path().read_bytes() == notebooks[-1].read_bytes()


def test_the_bibtex_has_the_version_and_the_commit(built):
    page = (built / "docs" / "citing.html").read_text("utf-8")
    assert f"ordlib {ordlib.__version__}</title>" in page
    assert f"Version {ordlib.__version__}, commit {commit()}}}" in page


def test_the_api_links_names_and_shows_return_types(built):
    api = (built / "docs" / "api.html").read_text("utf-8")
    assert re.search(r'href="#ordlib.CumulativeLink"[^>]*><code class="xref', api)
    assert "<em>ndarray</em>" in api and "dtype</em>" not in api
    assert not re.search("=[“”]", api)  # A default should paste as Python.


def test_a_mark_stays_on_the_line_of_its_formula(built):
    page = (built / "notebooks" / "03_proportional_odds.html").read_text("utf-8")
    formula = r'<span class="math[^>]*>[^<]*</span>'
    assert re.findall(f'<span class="bound">({formula}[.,])', page) == re.findall(
        f"{formula}[.,]", page
    )
    assert 'class="bound"' in page


def test_the_offer_to_run_a_notebook_leads_to_jupyter(built):
    offer = (built / SAMPLE).read_text("utf-8").split('class="download"')[1].split("</p>")[0]
    assert all(step in offer for step in ("make lab", '".[notebooks]"', "jupyter lab"))
