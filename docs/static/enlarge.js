// A phone shrinks a linked picture to fit its screen. So there it opens in a sheet that pans.

const PHONE = matchMedia("(max-width: 46em)");

function enlarge(image) {
  const picture = Object.assign(new Image(), { src: image.src, alt: image.alt });
  const sheet = element("dialog", "enlarged", element("button", "", "Close"), picture);
  sheet.ariaLabel = "The figure, enlarged";
  sheet.addEventListener("click", () => sheet.close());
  sheet.addEventListener("close", () => sheet.remove());
  document.body.append(sheet);
  sheet.showModal();
}

for (const link of all(".enlarge a")) {
  link.addEventListener("click", (event) => {
    if (!PHONE.matches) return;
    event.preventDefault();
    enlarge(link.querySelector("img"));
  });
}
