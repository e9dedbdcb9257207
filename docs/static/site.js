// Measure what fits, offer links to copy, and settle the page once it is typeset.

const SCROLLERS = ".formula, .cell_output .output, .table-wrapper, .highlight pre";
const COPIED_MS = 2000;
const tooWide = (box) => box.scrollWidth > box.clientWidth + 1;

// Give each cell its column's heading, to show when the table is stacked.
function labelCells(table) {
  const headings = table.querySelectorAll("thead th");
  for (const cell of table.querySelectorAll("td")) {
    const heading = headings[cell.cellIndex]?.cloneNode(true).childNodes ?? [];
    cell.append(element("div", "label", ...heading), element("div", "", ...cell.childNodes));
  }
}

// Measure everything before changing anything, so that the page is laid out only once.
function mark(boxes, name) {
  boxes.forEach((box) => box.classList.remove(name));
  boxes.filter(tooWide).forEach((box) => box.classList.add(name));
}

function fit(part = document) {
  const tables = all(".table-wrapper", part);
  tables.forEach((table) => table.classList.remove("stacked"));
  mark(tables, "tight");
  mark(tables, "stacked");
  mark(all(SCROLLERS, part), "scrolls");
}

// A path on this disk is of use to nobody else. Until the site has an address, give it from the root.
function citable(address) {
  const root = new URL(document.documentElement.dataset.content_root, location);
  const base = SITE_ADDRESS || (root.protocol === "file:" ? "" : root.href);
  return base + address.slice(root.href.length);
}

function offerLink(check) {
  const button = element("button", "", "copy link");
  const address = citable(check.querySelector("a").href);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(address);
      button.textContent = "copied";
      setTimeout(() => (button.textContent = "copy link"), COPIED_MS);
    } catch {
      prompt("The link to this check:", address); // plain HTTP has no clipboard
    }
  });
  check.append(" ", button);
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  all(".check").forEach(offerLink);
  all(".table-wrapper table").forEach(labelCells);
  fit();
  let width = innerWidth; // a phone's height changes whenever it scrolls
  addEventListener("resize", () => {
    if (width !== innerWidth) fit();
    width = innerWidth;
  });
  addEventListener("toggle", (event) => fit(event.target), true);
  keepPlace();
  document.documentElement.classList.add("settled");
});
