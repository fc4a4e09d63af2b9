// What the page says and asks.

import { $ } from "./dom.js";

const TOAST_MS = 10000;
let timer;

// An outcome that can be undone or redone gets a button for exactly that change.
export function say(message, outcome = {}) {
  const verb = ["undo", "redo"].find((one) => one in outcome);
  const textContent = verb === "undo" ? "Undo" : "Redo";
  $("#toast span").textContent = message;
  Object.assign($("#toast button"), { hidden: !verb, name: verb, value: outcome[verb], textContent });
  $("#toast").hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => ($("#toast").hidden = true), TOAST_MS);
}

// Show a dialog that the server drew. Gives the button that answered it, or null for Cancel.
export function ask(html) {
  const dialog = $("#question");
  const form = $("form", dialog);
  let answer = null;
  form.innerHTML = html;
  form.onsubmit = (event) => (answer = event.submitter.name ? event.submitter : null);
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((done) => (dialog.onclose = () => done(answer)));
}
