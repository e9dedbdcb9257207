// Shared by the scripts that follow. They are not modules, which a page on disk may not load.

const all = (selector, part = document) => [...part.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}
