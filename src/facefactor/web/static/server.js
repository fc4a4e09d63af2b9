// The server draws every view. This sends it actions one at a time, and draws the view again.

import { $, $$, patch } from "./dom.js";
import { showSelection } from "./selection.js";
import { ask, say } from "./talk.js";

const POLL_MS = 1000;
let photo = null; // The photo on view, which is sent again to enrol one of its faces.
let queue = Promise.resolve();
let waiting = 0;
let draws = 0;
let pollTimer;

export async function send(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.status === 401) throw new Error("The server has restarted. Open the new link that it printed.");
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("text/html")) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if ($("#undo", page)) return page;
  } else if (type.startsWith("application/json")) {
    const answer = await response.json();
    if (response.ok) return answer;
    if (answer.message) throw Object.assign(new Error(answer.message), { status: response.status });
  }
  throw new Error(`The server could not do that (error ${response.status}).`);
}

// Work waits its turn, so nothing that is typed or dropped meanwhile is lost.
export function inTurn(work) {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue
    .then(work)
    .catch((error) => say(error.message))
    .then(() => (document.body.ariaBusy = --waiting > 0));
}

addEventListener("beforeunload", (event) => waiting > 1 && event.preventDefault());

export async function redraw(dropped = photo) {
  const draw = ++draws;
  const page = dropped
    ? await send(`identify?file=${encodeURIComponent(dropped.name)}`, { method: "POST", body: dropped })
    : await send(location.href, { headers: { accept: "text/html" } });
  if (draw !== draws) return;
  photo = dropped;
  const focused = document.activeElement;
  const place = $$("main .card").indexOf(focused.closest(".card"));
  for (const part of ["header", "main"]) patch($(part), $(part, page));
  document.title = page.title;
  $("#offline").hidden = true;
  $("#names").replaceChildren();
  showSelection();
  const cards = $$("main .card");
  if (focused.isConnected) focused.focus({ preventScroll: true });
  else if (place >= 0) cards[Math.min(place, cards.length - 1)]?.focus({ preventScroll: true });
  if (document.activeElement.list) suggestNames();
  poll();
}

export async function suggestNames() {
  const names = await send("names").catch(() => []);
  $("#names").replaceChildren(...names.map((name) => new Option("", name)));
}

export function poll() {
  clearTimeout(pollTimer);
  if (!$("main[data-polling]")) return;
  const fail = (error) => {
    $("#offline").textContent = `${error.message} The scan may have stopped; the next one will go on from there.`;
    $("#offline").hidden = false;
    poll();
  };
  pollTimer = setTimeout(() => (waiting ? poll() : redraw().catch(fail)), POLL_MS);
}

// Send an action, and again with the answer to each question that it asks. `form` is where it came
// from, if anywhere. Gives whether it was done.
export async function act(address, fields, form = null) {
  const faces = new URLSearchParams([...fields].filter(([key]) => key === "faces"));
  const body = form?.matches("[data-with-photo]") ? photo : faces;
  fields.delete("faces");
  if (body === photo) fields.set("file", photo.name);
  let outcome;
  try {
    while ((outcome = await send(`${address}?${fields}`, { method: "POST", body })).ask) {
      const answer = await ask(outcome.ask);
      if (!answer) return false;
      fields.set(answer.name, answer.value);
    }
  } catch (error) {
    if (error.status === 409) await redraw().catch(() => {}); // The page was out of date.
    say(error.message);
    return false;
  }
  form?.reset();
  if (form?.dataset.go) moveTo(form.dataset.go);
  else if (outcome.go) moveTo(outcome.go + (outcome.go.startsWith("group/") ? location.search : ""));
  const trouble = await redraw().then(() => "", () => " The page could not be brought up to date, so reload it.");
  if (outcome.message || trouble) say(outcome.message + trouble, outcome);
  if (outcome.report) await ask(outcome.report);
  return true;
}

export function moveTo(view) {
  history.replaceState(null, "", new URL(view, document.baseURI));
}

// Undo or redo the change that a button names. Those in the header name the latest, so they are
// read when the work before them is done.
export function reverse(verb, step = null) {
  inTurn(async () => {
    step ??= $(`#${verb}`).value;
    if (step) await act(`do/${verb}`, new URLSearchParams({ step }));
    else say(`There is nothing to ${verb}.`);
  });
}
