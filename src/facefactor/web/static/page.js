// Send the page's forms and buttons, each of them once.

import { $, $$ } from "./dom.js";
import "./drops.js";
import "./keys.js";
import { act, inTurn, poll, reverse, suggestNames } from "./server.js";
import { say } from "./talk.js";

const DOUBLE_CLICK_MS = 400;
const DOUBLE_CLICK_PIXELS = 12;
const sending = new WeakSet();
let pressed = null; // The latest click, if it was on a button.

// By the second half of a double click, another card or a dialog may lie under the pointer.
addEventListener(
  "click",
  (event) => {
    if (!event.detail) return; // The keyboard made it.
    const isNear = pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) < DOUBLE_CLICK_PIXELS;
    if (isNear && (event.detail === 2 || event.timeStamp - pressed.timeStamp < DOUBLE_CLICK_MS)) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      pressed = event.target.closest("button") ? event : null;
    }
  },
  { capture: true },
);

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (!address?.startsWith("do/")) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const fields = new URLSearchParams(new FormData(form, submitter));
  const from = document.activeElement;
  const to = address !== "do/decide" && moveOn($("li.card [data-typing]", form));
  inTurn(async () => {
    if (form.matches("[data-with-photo]") && !form.isConnected) return say("Nothing was enrolled, as another photo is on view.");
    const isDone = await act(address, fields, form).finally(() => sending.delete(form));
    // After a refusal the name can be corrected, unless the next one is being typed.
    if (!isDone && to === document.activeElement && to.value === to.defaultValue) from.focus();
  });
});

// After a name is sent, what is typed next goes to the next card, without waiting for the server.
function moveOn(from) {
  if (!from) return null;
  const fields = $$("li.card [data-typing]").filter((one) => one === from || !sending.has(one.form));
  const place = fields.indexOf(from);
  const next = fields[place + 1] ?? fields[place - 1];
  next?.focus();
  if (next && next.value === next.defaultValue) next.select();
  return next;
}

addEventListener("focusin", ({ target }) => target.list?.options.length === 0 && suggestNames());
for (const verb of ["undo", "redo"]) $(`#${verb}`).onclick = () => reverse(verb);
$("#toast button").onclick = ({ target }) => reverse(target.name, target.value);
$("#help").onclick = () => $("#shortcuts").showModal();

$("main .card:has([data-key=y])")?.focus({ preventScroll: true });
poll();
