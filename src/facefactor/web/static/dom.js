// Find elements, and bring them up to date without replacing them.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const kind = (element) => [element.tagName, ...["id", "name", "type"].map((key) => element.getAttribute(key))].join();

// Make `old` look like `fresh`. An element that is in both stays, and so keeps its typed text, its
// tick, the focus and a click that has begun. It is known by its ID, or else by its kind and place.
export function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const unused = [...old.children];
  const children = [...fresh.childNodes].map((child) => {
    const wanted = child.tagName && kind(child);
    const place = wanted ? unused.findIndex((one) => kind(one) === wanted) : -1;
    if (place < 0) return child;
    const [kept] = unused.splice(place, 1);
    patch(kept, child);
    return kept;
  });
  for (const node of [...old.childNodes]) if (!children.includes(node)) node.remove();
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}
