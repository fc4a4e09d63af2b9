// The keyboard. Wherever there is a field for a name, a letter is typed into it and does nothing else.

import { $, $$ } from "./dom.js";
import { selectAll } from "./selection.js";
import { reverse } from "./server.js";

const edited = new WeakSet(); // The fields in which Ctrl+Z is about their own text.

// What a key is for: the selection, or else the card in focus, or else the page.
function find(selector, card) {
  const places = [$("#selection:not([hidden])"), card].filter(Boolean);
  const own = places.map((place) => $(selector, place)).find(Boolean);
  return own ?? $$(selector).find((one) => !one.closest(".card, #selection"));
}

function startTyping(event, card) {
  // A name that is typed on one face is for that face, and not for its whole group.
  const canBeNamed = card && !$("[data-typing]", card) && $("#selection[hidden] [data-typing]");
  if (canBeNamed) $(".tick input", card)?.click();
  const field = find("[data-typing]", card) ?? $(".card [data-typing]");
  if (event.key === "/") event.preventDefault();
  // Review has no field. Whoever types there must not answer a question with a "y" or an "n".
  if (!field) return document.activeElement.blur();
  field.focus();
  if (field.value === field.defaultValue) field.select();
}

addEventListener("input", (event) => edited.add(event.target));
addEventListener("submit", (event) => edited.delete($("[name=name]", event.target)));

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("dialog[open]") || event.isComposing) return;
  // A key that is held down must not go on to the next card.
  if (event.repeat && key === "Enter") return event.preventDefault();
  const card = target.closest(".card");
  const isField = target.matches("input:not([type=checkbox], [type=file])");
  if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    if (key.toLowerCase() !== "z" || event.repeat || edited.has(target)) return;
    event.preventDefault();
    return reverse(event.shiftKey ? "redo" : "undo");
  }
  if (key === "Escape") return !isField ? selectAll(false) : card ? card.focus() : target.blur();
  if (isField || (event.altKey && key.length > 1)) return;
  if (key === "Enter" && target.matches("a")) return;
  if ([" ", "Enter"].includes(key) && target.matches("button, summary, input")) return;

  const cards = $$("main .card");
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) return cards[Math.max(0, cards.indexOf(card) + step)]?.focus();
  const control = find(`[data-key="${CSS.escape(key)}"]`, card);
  if (control) {
    event.preventDefault();
    if (!event.repeat) control.click();
  } else if (key.length === 1 ? key !== " " : ["Dead", "Process"].includes(key)) {
    startTyping(event, card);
  }
});
